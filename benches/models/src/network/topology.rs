//! Two tori of switches with four hosts apiece, joined by 5 ms links. One host in 64 has a 50 ns
//! link, and the other links take 1 to 10 µs.

use super::nodes::{Host, Node, Port, Switch};
use crate::random::mix;

/// Each switch is numbered just before its four hosts.
pub fn build(side: u32) -> Vec<Node> {
    let switches = 2 * side * side;
    let switch_id = |s: u32| 5 * s;
    let host_id = |h: u32| h / 4 * 5 + 1 + h % 4;
    let place = |s: u32| (s / (side * side), s / side % side, s % side);
    let address = |h: u32| {
        let (site, y, x) = place(h / 4);
        site << 14 | y << 8 | x << 2 | h & 3
    };
    let latency =
        |a: u32, b: u32| 1000 + 2 * (mix((a.min(b) as u64) << 32 | a.max(b) as u64) % 4500) as u32;
    // A permutation within each site; then one host in 32 swaps with its twin in the other.
    let per_site = 2 * switches;
    let mut peers: Vec<u32> = (0..2 * per_site).collect();
    peers.sort_by_key(|&h| (h / per_site, mix(h as u64)));
    (0..per_site as usize)
        .step_by(33)
        .for_each(|h| peers.swap(h, h + per_site as usize));
    let mut nodes = vec![None; 5 * switches as usize];
    for s in 0..switches {
        let (site, y, x) = place(s);
        let at = |site: u32, y: u32, x: u32| (site * side + y % side) * side + x % side;
        let mut ports = [Port::default(); 9];
        for (port, n) in ports[4..].iter_mut().zip([
            at(site, y, x + 1),
            at(site, y, x + side - 1),
            at(site, y + 1, x),
            at(site, y + side - 1, x),
        ]) {
            *port = Port::new(switch_id(n), latency(s, n));
        }
        ports[8] = Port::new(switch_id(at(1 - site, y, x)), 5_000_000);
        for h in 4 * s..4 * s + 4 {
            let latency = if h % 64 == 1 {
                50
            } else {
                latency(h, u32::MAX)
            };
            ports[h as usize % 4] = Port::new(host_id(h), latency);
            let peer = address(peers[h as usize]);
            let host = Host::new(
                host_id(h),
                address(h),
                peer,
                Port::new(switch_id(s), latency),
            );
            nodes[host_id(h) as usize] = Some(Node::Host(host));
        }
        nodes[switch_id(s) as usize] = Some(Node::Switch(Switch {
            site,
            x,
            y,
            side,
            ports,
            drops: 0,
        }));
    }
    nodes.into_iter().flatten().collect()
}
