//! Records of one sort, kept in step with a watch and with the replies to our own writes.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Kind, Labels};

/// The metadata that all records read. `M` is what a record wants from each managed-fields entry.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "M: Deserialize<'de>")]
pub struct Meta<M = IgnoredAny> {
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub uid: String,
    #[serde(default)]
    pub resource_version: String,
    #[serde(default)]
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(default)]
    pub labels: Labels,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    #[serde(default)]
    pub owner_references: Vec<Owner>,
    #[serde(default)]
    pub finalizers: Vec<String>,
    #[serde(default)]
    pub managed_fields: Vec<M>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(default)]
    pub controller: bool,
}

impl Owner {
    pub fn is_policy(&self) -> bool {
        [Kind::ClusterPolicy, Kind::NvidiaDriver, Kind::DeviceConfig]
            .iter()
            .any(|kind| kind.name() == self.kind)
    }
}

impl<M> Meta<M> {
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn seen<R>(&self, record: R) -> Seen<R> {
        Seen {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            // The API server numbers the versions of one resource type in increasing order.
            resource_version: self.resource_version.parse().unwrap_or_default(),
            record,
        }
    }
}

/// A record as it arrived.
#[derive(Clone, Debug)]
pub struct Seen<R> {
    pub namespace: String,
    pub name: String,
    pub resource_version: u64,
    pub record: R,
}

/// Something that is worked out once from the rest of a record, and so takes no part in comparing records.
#[derive(Clone, Debug)]
pub struct Derived<T>(OnceLock<T>);

impl<T> Derived<T> {
    pub fn get_or_init(&self, work_out: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(work_out)
    }
}

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Watch,
    /// The answer to a request of ours, which the watch may not have reached yet.
    Reply,
}

#[derive(Clone, Debug)]
pub struct Table<K, R> {
    rows: BTreeMap<K, Row<R>>,
}

#[derive(Clone, Debug)]
struct Row<R> {
    record: R,
    resource_version: u64,
    changed_at: u64,
    /// Came from a reply, so older watch events must not undo it.
    ahead: bool,
    /// Not seen since the current relist began.
    unconfirmed: bool,
}

impl<K, R> Default for Table<K, R> {
    fn default() -> Self {
        Self { rows: BTreeMap::new() }
    }
}

impl<K: Ord, R: PartialEq> Table<K, R> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&R>
    where
        K: Borrow<Q>,
    {
        self.rows.get(key).map(|row| &row.record)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &R)> {
        self.rows.iter().map(|(key, row)| (key, &row.record))
    }

    pub fn iter_from(&self, first: K) -> impl Iterator<Item = (&K, &R)> {
        self.rows.range(first..).map(|(key, row)| (key, &row.record))
    }

    /// The resource version at which the record last changed. Heartbeats leave it alone.
    pub fn version(&self, key: &K) -> u64 {
        self.rows.get(key).map_or(0, |row| row.changed_at)
    }

    /// The newest resource version, if the record has not changed since `version`.
    pub fn precondition(&self, key: &K, version: u64) -> Option<u64> {
        self.rows.get(key).filter(|row| row.changed_at == version).map(|row| row.resource_version)
    }

    /// Takes in a record, and says whether planning would see a difference.
    pub fn observe(&mut self, key: K, resource_version: u64, record: R, source: Source) -> bool {
        let ahead = source == Source::Reply;
        let Some(known) = self.rows.get_mut(&key) else {
            self.rows.insert(
                key,
                Row { record, resource_version, changed_at: resource_version, ahead, unconfirmed: false },
            );
            return true;
        };
        let outdated = match source {
            Source::Watch => known.ahead && resource_version < known.resource_version,
            Source::Reply => resource_version <= known.resource_version,
        };
        if outdated {
            return false;
        }
        let changed = known.record != record;
        // A relist may have skipped a change and its undoing.
        if changed || (known.unconfirmed && resource_version != known.resource_version) {
            (known.record, known.changed_at) = (record, resource_version);
        }
        (known.resource_version, known.ahead, known.unconfirmed) = (resource_version, ahead, false);
        changed
    }

    /// Notes what a write did when its reply does not carry the object.
    pub fn amend(&mut self, key: &K, change: impl FnOnce(&mut R)) {
        if let Some(row) = self.rows.get_mut(key) {
            change(&mut row.record);
            row.resource_version += 1;
            row.ahead = true;
        }
    }

    /// Takes in a deletion, unless we have made the object anew since.
    pub fn observe_deletion(&mut self, key: &K, resource_version: u64) -> bool {
        let newer = |row: &Row<R>| row.ahead && resource_version < row.resource_version;
        !self.rows.get(key).is_some_and(newer) && self.rows.remove(key).is_some()
    }

    /// The list that follows holds every write made before it, so no row is ahead of it.
    pub fn begin_relist(&mut self, listed: impl Fn(&K, &R) -> bool) {
        for (_, row) in self.rows.iter_mut().filter(|(key, row)| listed(key, &row.record)) {
            row.ahead = false;
            row.unconfirmed = true;
        }
    }

    pub fn end_relist(&mut self, listed: impl Fn(&K, &R) -> bool) {
        self.rows.retain(|key, row| !(row.unconfirmed && listed(key, &row.record)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lagging_watch_does_not_undo_a_reply() {
        let mut table = Table::default();
        table.observe("a", 7, "cordoned", Source::Reply);
        assert!(!table.observe("a", 5, "open", Source::Watch));
        assert!(!table.observe_deletion(&"a", 6));
        assert_eq!(table.get("a"), Some(&"cordoned"));
        assert!(table.observe("a", 8, "open", Source::Watch));
    }

    #[test]
    fn a_heartbeat_moves_the_precondition_but_not_the_version() {
        let mut table = Table::default();
        table.observe("a", 1, "open", Source::Watch);
        assert!(!table.observe("a", 2, "open", Source::Watch));
        assert_eq!(table.precondition(&"a", 1), Some(2));
        table.observe("a", 3, "cordoned", Source::Watch);
        assert_eq!(table.precondition(&"a", 1), None);
    }

    #[test]
    fn a_relist_drops_what_it_did_not_see_and_keeps_what_was_written_meanwhile() {
        let mut table = Table::default();
        table.observe("gone", 1, (), Source::Watch);
        table.observe("kept", 2, (), Source::Watch);
        table.begin_relist(|_, _| true);
        table.observe("kept", 2, (), Source::Watch);
        table.observe("written", 9, (), Source::Reply);
        table.end_relist(|_, _| true);
        assert_eq!(table.iter().map(|(key, _)| *key).collect::<Vec<_>>(), ["kept", "written"]);
    }
}
