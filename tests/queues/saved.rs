//! Saving and loading with serde.

use cotick::{FloatTime, PrioritizedQueue, QueueKey, SortedEventQueue};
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
