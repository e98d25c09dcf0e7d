//! What a `SortedEventQueue` of `u64` events allocates.

use allocation_counter::measure;
use cotick::SortedEventQueue;

type Queue = SortedEventQueue<u64>;

fn scattered(event: u64) -> u64 {
    let mixed = event.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 34
}

fn filled(len: u64, time: fn(u64) -> u64) -> Queue {
    (0..len).map(|event| (time(event), event)).collect()
}

fn hold(queue: &mut Queue, count: u64, delay: fn(u64) -> u64) {
    for step in 0..count {
        let (time, event) = queue.dequeue().unwrap();
        queue.enqueue(event, time + delay(step));
    }
}

fn churn(queue: &mut Queue, count: u64) {
    for event in 0..count {
        let key = queue.enqueue(event, scattered(event));
        assert_eq!(queue.cancel(key), Some(event));
    }
}

/// The bytes that a queue holds once `make` has run, with its header.
fn size_after(make: impl FnOnce() -> Queue) -> u64 {
    let mut queue = None;
    measure(|| queue = Some(make())).bytes_current as u64 + size_of::<Queue>() as u64
}

#[test]
fn an_empty_queue_holds_no_memory() {
    assert_eq!(measure(|| drop(Queue::new())).count_total, 0);
    let cleared = size_after(|| {
        let mut queue = filled(1_000, scattered);
        queue.clear();
        queue
    });
    assert_eq!(cleared, size_of::<Queue>() as u64);
}

#[test]
fn four_events_take_at_most_256_bytes_however_long_they_are_used() {
    let size = size_after(|| {
        let mut queue = filled(3, scattered);
        churn(&mut queue, 1_000);
        queue.enqueue(3, 3);
        hold(&mut queue, 1_000, scattered);
        queue
    });
    println!("four events: {size} bytes");
    assert!(size <= 256);
}

#[test]
fn a_large_queue_takes_at_most_56_bytes_an_event() {
    type Shape = (&'static str, fn(u64) -> u64);
    type Use = (&'static str, fn(&mut Queue, Shape));
    const LEN: u64 = 70_000;
    let shapes: [Shape; 4] = [
        ("equal", |_| 7),
        ("tick", |event| 1 + scattered(event) % 16),
        ("scattered", scattered),
        ("descending", |event| 2 * LEN - event),
    ];
    let uses: [Use; 4] = [
        ("filled", |_, _| ()),
        ("held", |queue, (_, delay)| hold(queue, 2 * LEN, delay)),
        ("churned", |queue, _| churn(queue, LEN)),
        ("searched", |queue, (_, time)| {
            (0..LEN)
                .step_by(50)
                .for_each(|event| _ = queue.next_time_after(time(event)))
        }),
    ];
    for shape in shapes {
        for (name, apply) in uses {
            let size = size_after(|| {
                let mut queue = filled(LEN, shape.1);
                apply(&mut queue, shape);
                queue
            });
            println!("{}, {name}: {} bytes an event", shape.0, size / LEN);
            assert!(size <= 56 * LEN);
        }
    }
}

#[test]
fn endless_enqueue_and_cancel_does_not_grow_a_queue() {
    for len in [0, 4, 100, 5_000] {
        let peak = |count| measure(|| churn(&mut filled(len, scattered), count)).bytes_max;
        let (early, late) = (peak(20_000), peak(200_000));
        assert!(
            late <= early + early / 8,
            "{len} events: {early} bytes, then {late}"
        );
    }
}

#[test]
fn a_steady_hold_hardly_allocates() {
    for delay in [scattered, |step| 1 + scattered(step) % 16] {
        let mut queue = filled(4_000, delay);
        hold(&mut queue, 200_000, delay);
        // A bucket allocates the first time that it is used, and time keeps reaching new ones.
        let allocations = measure(|| hold(&mut queue, 200_000, delay)).count_total;
        assert!(allocations < 200, "{allocations} allocations");
    }
}

#[test]
fn memory_comes_back_after_a_burst_and_keys_still_work() {
    const BURST: u64 = 50_000;
    let mut keys = Vec::with_capacity(100);
    let mut queue = Queue::new();
    let used = measure(|| {
        for event in 0..BURST {
            queue.enqueue(event, scattered(event));
            if event % 500 == 0 {
                keys.push(queue.enqueue(event, u64::MAX));
            }
        }
        queue.dequeue_through(u64::MAX - 1);
        churn(&mut queue, BURST);
    });
    assert!(used.bytes_current < 200_000, "{} bytes", used.bytes_current);
    assert!(
        queue
            .iter()
            .map(|(_, &event)| event)
            .eq((0..BURST).step_by(500))
    );
    for (key, event) in keys.into_iter().zip((0..).step_by(500)) {
        assert_eq!([queue.cancel(key), queue.cancel(key)], [Some(event), None]);
    }
}

#[test]
fn a_queue_that_fills_and_empties_in_turn_keeps_its_memory() {
    let mut queue = Queue::new();
    let mut cycle = || {
        queue.extend((0..20_000).map(|event| (7, event)));
        while queue.dequeue().is_some() {}
    };
    (0..2).for_each(|_| cycle());
    assert_eq!(measure(|| (0..3).for_each(|_| cycle())).count_total, 0);
}
