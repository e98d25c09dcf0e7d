//! Every combination of some parameters' values.

use std::fmt::Display;

pub(super) const MOST_POINTS: usize = 1 << 20;

/// A tuple that can take one more parameter. A [`Study`](super::Study) has up to eight.
pub trait Append<V> {
    /// The longer tuple.
    type Output;

    /// This tuple with `value` at its end.
    fn append(self, value: V) -> Self::Output;
}

macro_rules! append {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name,)* V> Append<V> for ($($name,)*) {
            type Output = ($($name,)* V,);

            fn append(self, value: V) -> Self::Output {
                ($(self.$index,)* value,)
            }
        }
    )*};
}

append! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5) (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
}

#[derive(Clone, Debug, PartialEq)]
struct Parameter {
    name: String,
    values: Vec<String>,
}

/// The last parameter varies fastest. A grid that would be too large has no points.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Grid<P> {
    parameters: Vec<Parameter>,
    pub(super) points: Vec<P>,
}

impl Grid<()> {
    pub(super) fn new() -> Self {
        let (parameters, points) = (Vec::new(), vec![()]);
        Self { parameters, points }
    }
}

impl<P> Grid<P> {
    pub(super) fn vary<V: Clone + Display>(
        mut self,
        name: String,
        values: impl Iterator<Item = V>,
    ) -> Grid<P::Output>
    where
        P: Append<V> + Clone,
    {
        let most = MOST_POINTS / self.points.len().max(1);
        let mut values = Vec::from_iter(values.take(most + 1));
        if values.len() > most {
            values.clear();
        }
        let mut points = Vec::new();
        for point in &self.points {
            points.extend((values.iter()).map(|value| point.clone().append(value.clone())));
        }
        let values = values.iter().map(V::to_string).collect();
        self.parameters.push(Parameter { name, values });
        let parameters = self.parameters;
        Grid { parameters, points }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| &*parameter.name)
    }

    /// The text of each parameter's value at a point.
    pub(super) fn values(&self, point: usize) -> impl Iterator<Item = &str> {
        let mut stride = self.points.len();
        self.parameters.iter().map(move |Parameter { values, .. }| {
            stride /= values.len();
            &*values[point / stride % values.len()]
        })
    }

    pub(super) fn label(&self, point: usize) -> String {
        let pairs = self.names().zip(self.values(point));
        Vec::from_iter(pairs.map(|(name, value)| format!("{name} = {value}"))).join(", ")
    }
}
