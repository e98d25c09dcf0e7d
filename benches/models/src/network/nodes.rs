//! Drop-tail ports at 10 Gb/s, and Reno-like flows with retransmit timers, for any scheduler.

use cotick::EventKey;

use crate::random::mix;

const DATA_NS: u64 = 1200;
pub const ACK_NS: u64 = 50;
const BUFFER_NS: u64 = 64 * DATA_NS;

#[derive(Clone, Copy)]
pub struct Packet {
    src: u32,
    dst: u32,
    seq: u32,
    flow: u16,
    ack: bool,
}

#[derive(Clone, Copy)]
pub enum Event {
    Start,
    Packet(Packet),
    Timeout,
}

/// What the model needs of a scheduler.
pub trait Io {
    fn now(&self) -> u64;
    fn send(&mut self, to: u32, event: Event, at: u64);
    /// Moves the retransmit timer. By default one event stays pending, and re-arms itself when early.
    fn arm(&mut self, me: u32, timer: &mut Timer) {
        if timer.pending > timer.deadline {
            timer.pending = timer.deadline;
            self.send(me, Event::Timeout, timer.deadline);
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Timer {
    pub deadline: u64,
    pending: u64,
    pub key: Option<EventKey>,
}

/// A FIFO queue is known by the time at which it will have drained.
#[derive(Clone, Copy, Default)]
pub struct Port {
    peer: u32,
    latency: u32,
    free_at: u64,
}

impl Port {
    pub fn new(peer: u32, latency: u32) -> Self {
        Self {
            peer,
            latency,
            free_at: 0,
        }
    }

    fn transmit(&mut self, packet: Packet, io: &mut impl Io) -> bool {
        let start = self.free_at.max((io.now() + 1) & !1); // packets on even times, timers on odd
        let fits = start - io.now() <= BUFFER_NS;
        if fits {
            self.free_at = start + if packet.ack { ACK_NS } else { DATA_NS };
            io.send(
                self.peer,
                Event::Packet(packet),
                self.free_at + self.latency as u64,
            );
        }
        fits
    }
}

/// An address is site, y, x and host, in 1, 6, 6 and 2 bits.
#[derive(Clone)]
pub struct Switch {
    pub site: u32,
    pub x: u32,
    pub y: u32,
    pub side: u32,
    pub ports: [Port; 9],
    pub drops: u64,
}

impl Switch {
    fn forward(&mut self, packet: Packet, io: &mut impl Io) {
        let (dst, side) = (packet.dst, self.side);
        let gateway = (packet.src & 3) * side / 4;
        let local = dst >> 14 == self.site;
        let (x, y) = if local {
            (dst >> 2 & 63, dst >> 8 & 63)
        } else {
            (gateway, gateway)
        };
        let back = |to: u32, from: u32| usize::from((to + side - from) & (side - 1) > side / 2);
        let port = match (x == self.x, y == self.y) {
            (false, _) => 4 + back(x, self.x),
            (_, false) => 6 + back(y, self.y),
            _ if local => dst as usize & 3,
            _ => 8,
        };
        self.drops += u64::from(!self.ports[port].transmit(packet, io));
    }
}

/// A host sends flow after flow to one peer. Go-back-N, with slow start and fast retransmit.
#[derive(Clone, Default)]
pub struct Host {
    id: u32,
    address: u32,
    peer: u32,
    port: Port,
    rto: u64,
    timer: Timer,
    flow: u16,
    size: u32,
    next: u32,
    acked: u32,
    dups: u32,
    cwnd: f32,
    ssthresh: f32,
    rx_flow: u16,
    rx_next: u32,
    began: u64,
    flows: u64,
    flow_ns: u64,
    timeouts: u64,
}

impl Host {
    pub fn new(id: u32, address: u32, peer: u32, port: Port) -> Self {
        let is_near = peer >> 14 == address >> 14;
        let rto = if is_near { 1_000_000 } else { 25_000_000 };
        let timer = Timer {
            pending: u64::MAX,
            ..Timer::default()
        };
        Self {
            id,
            address,
            peer,
            port,
            rto,
            timer,
            ..Self::default()
        }
    }

    fn on(&mut self, event: Event, io: &mut impl Io) {
        match event {
            Event::Packet(p) if !p.ack => {
                if p.flow > self.rx_flow {
                    (self.rx_flow, self.rx_next) = (p.flow, 0);
                }
                self.rx_next += u32::from(p.flow == self.rx_flow && p.seq == self.rx_next);
                let ack = Packet {
                    src: p.dst,
                    dst: p.src,
                    seq: self.rx_next,
                    flow: self.rx_flow,
                    ack: true,
                };
                self.port.transmit(ack, io);
                return;
            }
            Event::Packet(p) if p.flow != self.flow => return,
            Event::Packet(p) if p.seq > self.acked => {
                (self.acked, self.dups, self.next) = (p.seq, 0, self.next.max(p.seq));
                self.cwnd += if self.cwnd < self.ssthresh {
                    1.0
                } else {
                    1.0 / self.cwnd
                };
                if self.acked == self.size {
                    self.flows += 1;
                    self.flow_ns += io.now() - self.began;
                    self.start(io.now());
                }
            }
            Event::Packet(_) => {
                self.dups += 1;
                if self.dups != 3 {
                    return;
                }
                self.ssthresh = (self.cwnd / 2.0).max(2.0);
                (self.cwnd, self.next) = (self.ssthresh, self.acked);
            }
            Event::Timeout if io.now() < self.timer.deadline => {
                self.timer.pending = u64::MAX;
                return io.arm(self.id, &mut self.timer);
            }
            Event::Timeout => {
                self.timer.pending = u64::MAX;
                self.timeouts += 1;
                self.ssthresh = (self.cwnd / 2.0).max(2.0);
                (self.cwnd, self.next) = (1.0, self.acked);
            }
            Event::Start => self.start(io.now()),
        }
        while self.next < self.size.min(self.acked + self.cwnd as u32) {
            let packet = Packet {
                src: self.address,
                dst: self.peer,
                seq: self.next,
                flow: self.flow,
                ack: false,
            };
            self.port.transmit(packet, io);
            self.next += 1;
        }
        self.timer.deadline = (io.now() + self.rto) | 1;
        io.arm(self.id, &mut self.timer);
    }

    fn start(&mut self, now: u64) {
        self.flow += 1;
        self.size = 10 << (mix((self.address as u64) << 16 | self.flow as u64) % 6);
        (
            self.next,
            self.acked,
            self.dups,
            self.cwnd,
            self.ssthresh,
            self.began,
        ) = (0, 0, 0, 10.0, 64.0, now);
    }
}

#[derive(Clone)]
pub enum Node {
    Switch(Switch),
    Host(Host),
}

impl Node {
    #[inline(always)]
    pub fn on(&mut self, event: Event, io: &mut impl Io) {
        match (self, event) {
            (Node::Host(host), event) => host.on(event, io),
            (Node::Switch(switch), Event::Packet(packet)) => switch.forward(packet, io),
            (Node::Switch(_), _) => unreachable!("a host's event at a switch"),
        }
    }
}

/// Each host, and when it begins to send.
pub fn starts(nodes: &[Node]) -> impl Iterator<Item = (u32, u64)> {
    nodes.iter().filter_map(|node| match node {
        Node::Host(host) => Some((host.id, 2 * (mix(host.address as u64) % 50_000))),
        Node::Switch(_) => None,
    })
}

/// Flows finished, their total ns, timeouts and drops.
pub fn totals<'a>(nodes: impl Iterator<Item = &'a Node>) -> [u64; 4] {
    nodes.fold([0; 4], |[a, b, c, d], node| match node {
        Node::Host(h) => [a + h.flows, b + h.flow_ns, c + h.timeouts, d],
        Node::Switch(s) => [a, b, c, d + s.drops],
    })
}
