//! Labels or annotations. A fleet's nodes have much the same keys, so each set of keys is stored once.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use internment::ArcIntern;
use serde::{Deserialize, Deserializer};
use serde_with::{As, BorrowCow, Map};

/// Pairs sorted by key.
#[derive(Clone, Default, PartialEq)]
pub struct Labels {
    keys: ArcIntern<Keys>,
    values: ArcIntern<Texts>,
}

/// A list of strings in two allocations.
#[derive(Default, PartialEq, Eq, Hash)]
struct Texts {
    joined: Box<str>,
    ends: Box<[u32]>,
}

#[derive(Default)]
struct Keys {
    texts: Texts,
    /// A pass looks up dozens of labels on every node.
    positions: OnceLock<foldhash::HashMap<Box<str>, usize>>,
}

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let Keys { texts, positions } = &*self.keys;
        let positions = positions.get_or_init(|| texts.iter().map(Box::from).zip(0..).collect());
        positions.get(key).map(|position| self.values.get(*position))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    /// Whether every entry of a node selector is here.
    pub fn matches(&self, selector: &BTreeMap<String, String>) -> bool {
        selector.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.with_prefix("")
    }

    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let keys = &self.keys.texts;
        let position = |end: &u32| keys.ends.element_offset(end).unwrap_or_default();
        let first = keys.ends.partition_point(|end| keys.get(position(end)) < prefix);
        let pairs = (first..keys.ends.len()).map(|position| (keys.get(position), self.values.get(position)));
        pairs.take_while(move |(key, _)| key.starts_with(prefix))
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    fn from_sorted<T: AsRef<str>>(pairs: &[(T, T)]) -> Self {
        let texts = Texts::new(pairs.iter().map(|(key, _)| key.as_ref()));
        Self {
            keys: ArcIntern::new(Keys { texts, positions: OnceLock::new() }),
            values: ArcIntern::new(Texts::new(pairs.iter().map(|(_, value)| value.as_ref()))),
        }
    }
}

impl From<BTreeMap<String, String>> for Labels {
    fn from(map: BTreeMap<String, String>) -> Self {
        Self::from_sorted(&Vec::from_iter(map))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut pairs: Vec<(Cow<str>, Cow<str>)> =
            As::<Map<BorrowCow, BorrowCow>>::deserialize(deserializer)?;
        pairs.sort();
        Ok(Self::from_sorted(&pairs))
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

impl Texts {
    fn new<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut joined = String::with_capacity(texts.clone().map(str::len).sum());
        let append = |text| {
            joined.push_str(text);
            joined.len() as u32
        };
        Self { ends: texts.map(append).collect(), joined: joined.into() }
    }

    fn get(&self, position: usize) -> &str {
        let start = position.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start as usize..self.ends[position] as usize]
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|position| self.get(position))
    }
}

impl PartialEq for Keys {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

impl Eq for Keys {}

impl Hash for Keys {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.texts.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_read_like_the_map_that_they_came_from() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word =
            || (0..rng.usize(..4)).map(|_| ['a', 'b', 'é', '"'][rng.usize(..4)]).collect::<String>();
        for size in 0..200 {
            let map: BTreeMap<_, _> = (0..size % 20).map(|_| (word(), word())).collect();
            let backwards = map.iter().rev().map(|(key, value)| format!("{key:?}:{value:?}"));
            let labels: Labels =
                serde_json::from_str(&format!("{{{}}}", Vec::from_iter(backwards).join(","))).unwrap();
            assert_eq!((labels.to_map(), &labels), (map.clone(), &map.clone().into()));
            let key = word();
            assert_eq!(labels.get(&key), map.get(&key).map(String::as_str));
            let starting = map.keys().filter(|known| known.starts_with(&key));
            assert!(labels.with_prefix(&key).map(|(known, _)| known).eq(starting));
        }
    }
}
