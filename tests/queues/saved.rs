//! Saving and loading with serde.

use cotick::{
    ConcurrentEventQueue, ConcurrentKey, FloatTime, PrioritizedQueue, QueueKey, SortedEventQueue,
};
use serde_json::{from_str, to_string};

type Queue = SortedEventQueue<u32>;

#[test]
fn a_queue_is_written_in_order_without_its_cancelled_events() {
    let mut queue = Queue::from_iter([(5, 50), (1, 10)]);
    let key = queue.enqueue(30, 3);
    queue.cancel(key);
    let text = r#"{"enqueued":3,"events":[{"time":1,"number":2,"event":10},{"time":5,"number":1,"event":50}]}"#;
    assert_eq!(to_string(&queue).unwrap(), text);
    assert!(from_str::<Queue>(text).unwrap().into_iter().eq(queue));
}

#[test]
fn saved_keys_name_the_same_events_after_each_load() {
    let mut queue = Queue::new();
    let mut keys = Vec::new();
    let mut gone = Vec::new();
    for _ in 0..3 {
        for _ in 0..300 {
            let event = keys.len() as u32;
            keys.push(queue.enqueue(event, u64::from(event * 7 % 50)));
            if event.is_multiple_of(3) {
                gone.push(queue.dequeue().unwrap().1);
            }
        }
        let loaded: (Queue, Vec<QueueKey>) =
            from_str(&to_string(&(&queue, &keys)).unwrap()).unwrap();
        assert!(loaded.0.iter().eq(&queue));
        (queue, keys) = loaded;
    }
    for (event, &key) in (0..).zip(&keys) {
        assert_eq!(queue.cancel(key), (!gone.contains(&event)).then_some(event));
        assert_eq!(queue.cancel(key), None);
    }
    assert!(queue.is_empty());
}

#[test]
fn an_impossible_queue_is_refused() {
    let refusal = |enqueued: u64, numbers: [u64; 2]| {
        let [a, b] = numbers.map(|number| format!(r#"{{"time":0,"number":{number},"event":0}}"#));
        let text = format!(r#"{{"enqueued":{enqueued},"events":[{a},{b}]}}"#);
        from_str::<Queue>(&text).unwrap_err().to_string()
    };
    assert!(refusal(2, [1, 1]).contains("the same number"));
    assert!(refusal(2, [3, 1]).contains("above the count"));
    assert!(refusal(2, [0, 1]).contains("nonzero"));
    assert!(refusal(u64::MAX, [1, 2]).contains("too large"));
}

#[test]
fn a_loaded_negative_zero_is_zero() {
    assert_eq!(from_str::<FloatTime>("-0.0").unwrap().get().to_bits(), 0);
}

#[test]
fn a_prioritized_queue_is_written_as_its_items() {
    let mut queue = PrioritizedQueue::new(|item: &i8| f64::from(item.abs()));
    [2, -1, 1]
        .into_iter()
        .try_for_each(|item| queue.add(item))
        .unwrap();
    assert_eq!(to_string(&queue).unwrap(), "[-1,1,2]");
}

/// Infinities, and numbers of which serde_json reads about one in ten back slightly off.
fn float_times() -> impl Iterator<Item = FloatTime> + Clone {
    let finite = (1..1000).map(|nth| f64::from(nth).sqrt() * 1234.567);
    let times = finite.chain([f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324]);
    times.map(|time| FloatTime::new(time).unwrap())
}

#[test]
fn float_times_and_their_keys_survive_json() {
    macro_rules! check {
        ($queue:ident, $key:ty) => {
            #[allow(unused_mut)]
            let mut queue = $queue::<usize, FloatTime>::new();
            let events = float_times().enumerate();
            let keys = Vec::from_iter(events.map(|(event, time)| queue.enqueue(event, time)));
            let (mut loaded, keys): ($queue<usize, FloatTime>, Vec<$key>) =
                from_str(&to_string(&(&queue, keys)).unwrap()).unwrap();
            assert!(loaded.iter().eq(queue.iter()));
            assert!(
                (keys.iter().enumerate()).all(|(event, &key)| loaded.cancel(key) == Some(event))
            );
        };
    }
    check!(SortedEventQueue, QueueKey);
    check!(ConcurrentEventQueue, ConcurrentKey);
}

#[test]
fn a_float_time_is_a_json_number_unless_it_is_infinite() {
    let times = [0.5, f64::INFINITY, f64::NEG_INFINITY].map(|time| FloatTime::new(time).unwrap());
    let text = r#"[0.5,"inf","-inf"]"#;
    assert_eq!(to_string(&times).unwrap(), text);
    assert_eq!(from_str::<[FloatTime; 3]>(text).unwrap(), times);
    assert_eq!(from_str::<FloatTime>("-3").unwrap().get(), -3.0);
    let refusal = |text| from_str::<FloatTime>(text).unwrap_err().to_string();
    assert!(refusal(r#""NaN""#).contains("NaN"));
    assert!(refusal(r#""noon""#).contains("expected a time"));
}

/// Version 0.1 wrote float times as numbers.
#[test]
fn float_queues_in_the_first_form_still_load() {
    let half = FloatTime::new(0.5).unwrap();
    let text = r#"{"enqueued":1,"events":[{"time":0.5,"number":1,"event":7}]}"#;
    let mut sorted: SortedEventQueue<u32, FloatTime> = from_str(text).unwrap();
    assert_eq!(sorted.dequeue_due(half), Some((half, 7)));

    let text = r#"[{"issuers":[[4000000001,9]],"events":[[0.5,4000000000,7],[1.5,3,8]]},
        {"issuer":9,"time":13832806255468478464,"sequence":3}]"#;
    let (concurrent, key): (ConcurrentEventQueue<u32, FloatTime>, _) = from_str(text).unwrap();
    assert_eq!(concurrent.cancel(key), Some(8));
    assert_eq!(Vec::from_iter(concurrent), [(half, 7)]);

    let bytes = postcard::to_allocvec(&half).unwrap();
    assert_eq!(
        (&bytes[..], postcard::from_bytes(&bytes)),
        (&0.5_f64.to_le_bytes()[..], Ok(half))
    );
}
