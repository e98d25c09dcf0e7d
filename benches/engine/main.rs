//! The engine beyond PHOLD, beside the serial code that a user would write.

mod executor;
mod shapes;
mod timeouts;
mod workers;

fn main() {
    cotick_benches::run(
        [
            executor::cases(),
            timeouts::cases(),
            shapes::cases(),
            workers::cases(),
        ]
        .into_iter()
        .flatten(),
    );
}
