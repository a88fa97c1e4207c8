//! Prints figures, and compares those of two operators.

use std::fmt::{self, Display};
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Count(usize),
    Memory(u64),
}

impl Figure {
    fn amount(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Count(count) => count as f64,
            Self::Memory(bytes) => bytes as f64 / (1024.0 * 1024.0),
        }
    }
}

impl Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match self {
            Self::Time(_) => format!("{:.2} s", self.amount()),
            Self::Count(count) => count.to_string(),
            Self::Memory(_) => format!("{:.1} MiB", self.amount()),
        })
    }
}

/// The figures that every operator has.
#[derive(Default)]
pub struct Report(Vec<(&'static str, Figure)>);

impl Report {
    pub fn add(&mut self, name: &'static str, figure: Figure) {
        row(name, figure);
        self.0.push((name, figure));
    }

    pub fn print_beside(&self, rival: &Self) {
        println!("{:40}{:14}{:14}Theirs over ours", "Side by side", "Ours", "Theirs");
        for ((name, ours), (_, theirs)) in self.0.iter().zip(&rival.0) {
            let ratio = Some(theirs.amount() / ours.amount()).filter(|ratio| ratio.is_finite());
            let ratio = ratio.map_or("-".into(), |ratio| format!("{ratio:.1}"));
            row(name, format!("{ours:14}{theirs:14}{ratio}"));
        }
    }
}

pub fn row(name: &str, value: impl Display) {
    println!("  {name:38}{value}");
}
