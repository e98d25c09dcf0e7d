//! The rules, which both versions of the game call.

use crate::random::mix;

const SIGHT: f32 = 8.0;
pub const COOLDOWN: u64 = 60;
pub const HASTE: u64 = 90;
pub type V2 = [f32; 2];

#[derive(Clone, Copy, Default)]
pub struct Body {
    pub id: u32,
    team: u8,
    pub pos: V2,
    pub vel: V2,
}

#[derive(Clone, Copy)]
pub struct Shot {
    team: u8,
    pub ttl: u8,
    pub pos: V2,
    pub vel: V2,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Died(u32),
    Ack(u32),
}

/// Last tick's bodies, sorted by cell: the back buffer. It is derived, so a copy leaves it out.
#[derive(Default)]
pub struct Grid {
    side: usize,
    start: Vec<u32>,
    bodies: Vec<Body>,
    unsorted: Vec<Body>,
}

impl Clone for Grid {
    fn clone(&self) -> Self {
        Self {
            side: self.side,
            ..Self::default()
        }
    }

    fn clone_from(&mut self, other: &Self) {
        self.side = other.side
    }
}

impl Grid {
    /// With about one unit in each cell.
    pub fn new(units: usize) -> Self {
        Self {
            side: units.isqrt(),
            ..Self::default()
        }
    }

    fn size(&self) -> f32 {
        self.side as f32 * SIGHT
    }

    fn cell(&self, p: V2) -> [usize; 2] {
        p.map(|x| ((x / SIGHT) as usize).min(self.side - 1))
    }

    fn index(&self, p: V2) -> usize {
        let [x, y] = self.cell(p);
        y * self.side + x
    }

    pub fn rebuild(&mut self, bodies: impl Iterator<Item = Body>) {
        let mut unsorted = std::mem::take(&mut self.unsorted);
        unsorted.clear();
        bodies.for_each(|body| unsorted.push(body));
        self.start.clear();
        self.start.resize(self.side * self.side + 2, 0);
        for body in &unsorted {
            let i = self.index(body.pos);
            self.start[i + 2] += 1;
        }
        for i in 1..self.start.len() {
            self.start[i] += self.start[i - 1];
        }
        self.bodies.resize(unsorted.len(), Body::default());
        for body in &unsorted {
            let i = self.index(body.pos) + 1;
            self.bodies[self.start[i] as usize] = *body;
            self.start[i] += 1;
        }
        self.unsorted = unsorted;
    }

    fn near(&self, p: V2, mut visit: impl FnMut(&Body, V2, f32)) {
        let [x, y] = self.cell(p);
        for row in y.saturating_sub(1)..(y + 2).min(self.side) {
            let from = self.start[row * self.side + x.saturating_sub(1)] as usize;
            let to = self.start[row * self.side + (x + 2).min(self.side)] as usize;
            for other in &self.bodies[from..to] {
                let d = [other.pos[0] - p[0], other.pos[1] - p[1]];
                let d2 = d[0] * d[0] + d[1] * d[1];
                if d2 < SIGHT * SIGHT {
                    visit(other, d, d2)
                }
            }
        }
    }
}

pub fn first_body(id: usize, grid: &Grid) -> Body {
    let r = |k: u64| (mix(id as u64 * 4 + k) >> 40) as f32 / (1 << 24) as f32;
    let pos = [r(0) * grid.size(), r(1) * grid.size()];
    Body {
        id: id as u32,
        team: (id % 2) as u8,
        pos,
        vel: [r(2) - 0.5, r(3) - 0.5],
    }
}

/// Flocks, moves, and gives a shot at the nearest enemy in sight.
pub fn steer(me: &mut Body, hasted: bool, grid: &Grid) -> Option<Shot> {
    let (mut push, mut target) = ([0.0f32; 2], (f32::MAX, [0.0; 2]));
    grid.near(me.pos, |other, d, d2| {
        if other.id == me.id {
            return;
        }
        for k in 0..2 {
            push[k] += 0.01 * (other.vel[k] - me.vel[k]) - 0.05 * d[k] / (d2 + 0.1)
        }
        if other.team != me.team && d2 < target.0 {
            target = (d2, d)
        }
    });
    let vel = [me.vel[0] + push[0], me.vel[1] + push[1]];
    let scale = if hasted { 0.6 } else { 0.3 } / (vel[0] * vel[0] + vel[1] * vel[1] + 1e-6).sqrt();
    me.vel = vel.map(|speed| speed * scale);
    for k in 0..2 {
        me.pos[k] += me.vel[k];
        if me.pos[k] < 0.0 {
            me.pos[k] += grid.size()
        } else if me.pos[k] >= grid.size() {
            me.pos[k] -= grid.size()
        }
    }
    let aim = || target.1.map(|d| d / (target.0 + 1e-6).sqrt());
    (target.0 < f32::MAX).then(|| Shot {
        team: me.team,
        ttl: 20,
        pos: me.pos,
        vel: aim(),
    })
}

/// Moves a shot, and gives the unit that it hits. It is spent when `ttl` is 0.
pub fn fly(shot: &mut Shot, grid: &Grid) -> Option<u32> {
    shot.pos = [shot.pos[0] + shot.vel[0], shot.pos[1] + shot.vel[1]];
    let mut hit = None;
    grid.near(shot.pos, |other, _, d2| {
        if other.team != shot.team && d2 < 1.0 {
            hit = Some(other.id)
        }
    });
    shot.ttl = if hit.is_some() { 0 } else { shot.ttl - 1 };
    hit
}

/// Takes a hit. A unit that dies starts again.
pub fn dies(hp: &mut u8) -> bool {
    *hp = if *hp > 25 { *hp - 25 } else { 100 };
    *hp == 100
}

/// The players' commands for a tick: 1% of the units turn and cast haste.
pub fn inputs(tick: u64, units: usize) -> impl Iterator<Item = (u32, V2)> {
    (0..units as u64 / 100).map(move |k| {
        let r = mix(tick << 32 | k);
        (
            (r % units as u64) as u32,
            [(r >> 56) as f32 - 127.5, (r >> 48 & 255) as f32 - 127.5],
        )
    })
}
