//! The engine beyond PHOLD, beside the serial code that a user would write.

mod executor;
mod shapes;
mod timeouts;

fn main() {
    cotick_benches::run(
        [executor::cases(), timeouts::cases(), shapes::cases()]
            .into_iter()
            .flatten(),
    );
}
