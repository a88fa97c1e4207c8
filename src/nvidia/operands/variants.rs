//! Gives an operand one DaemonSet, or one for each platform where it differs between them.

use std::collections::BTreeSet;

use super::component::{Component, Spread};
use crate::api::nvidia::ClusterPolicySpec;
use crate::fleet::{Key, Kind, Node};
use crate::nvidia::context::Context;
use crate::nvidia::host::Host;
use crate::nvidia::image::Reference;
use crate::nvidia::labels::{PLATFORM, gate};
use crate::nvidia::platform::Platform;
use crate::stack::pod::{Pods, alone_on_node};
use crate::stack::{Problem, Stack};

type Rendered = Vec<(&'static Platform, Pods)>;

/// The platforms of a policy's nodes.
#[derive(Default)]
pub struct Platforms {
    all: BTreeSet<&'static Platform>,
    without_toolkit: BTreeSet<&'static Platform>,
}

impl Platforms {
    pub fn note(&mut self, platform: &'static Platform, node: &Node) {
        self.all.insert(platform);
        if !platform.covers(node, gate::TOOLKIT) {
            self.without_toolkit.insert(platform);
        }
    }

    pub(super) fn of(&self, component: &Component) -> &BTreeSet<&'static Platform> {
        if component.gate == gate::TOOLKIT { &self.without_toolkit } else { &self.all }
    }
}

pub struct Variants<'a> {
    pub component: &'a Component,
    pub spec: &'a ClusterPolicySpec,
    pub platforms: &'a BTreeSet<&'static Platform>,
    pub validator: &'a Reference,
}

impl Variants<'_> {
    pub fn add(&self, stack: &mut Stack) {
        let all = self.platforms.iter().map(|&platform| Ok((platform, self.render(stack, platform)?)));
        let mut rendered: Rendered = stack.attempt(all.collect()).unwrap_or_default();
        let differs = || rendered.array_windows().any(|[(_, one), (_, other)]| one.spec != other.spec);
        if self.component.spread == Spread::Apart || differs() {
            self.split(stack, rendered);
        } else if let Some((_, pods)) = rendered.pop() {
            stack.add_daemon_set(pods.build());
        }
    }

    fn render(&self, stack: &Stack, platform: &'static Platform) -> Result<Pods, Problem> {
        let Self { component, spec, validator, .. } = *self;
        let host = Host::new(&spec.host_paths, platform);
        let context = Context { stack, spec, platform, host, validator, gate: component.gate };
        let pods = host.announce_root((component.pods)(&context)?);
        // Some operands are selected by `name` and not by `app`.
        let key = if pods.labels.contains_key("app") { "app" } else { "name" };
        let name = pods.labels[key].clone();
        // An operand that is not split needs this too. Its pod may have to wait for one of a former
        // variant, and when that goes, the scheduler wakes only pods whose own terms match it.
        Ok(alone_on_node(pods, key, &[&name]))
    }

    /// One platform has the vendor's name and keeps it, so that no pod restarts for a name.
    fn split(&self, stack: &mut Stack, mut rendered: Rendered) {
        let Some(name) = rendered.first().and_then(|(_, pods)| pods.metadata.name.clone()) else { return };
        let own_name = |platform: &Platform| format!("{name}-{}", platform.name);
        let stored = |name: &str| stack.fleet.objects.get(&Key::new(Kind::DaemonSet, stack.namespace, name));
        let previous = stored(&name).and_then(|stored| Platform::named(stored.pods.labels.get(PLATFORM)?));
        let unnamed = self.platforms.iter().copied().find(|platform| stored(&own_name(platform)).is_none());
        let holder = (previous.filter(|previous| self.platforms.contains(previous)))
            .or(unnamed)
            .or(previous)
            .unwrap_or(rendered[0].0);
        if !self.platforms.contains(holder) {
            rendered.extend(self.render(stack, holder).map(|pods| (holder, pods)));
        }
        for (platform, mut pods) in rendered {
            pods.labels.insert(PLATFORM.into(), platform.name.into());
            if platform != holder {
                pods.metadata.name = Some(own_name(platform));
                let selector = pods.daemon_set.selector.match_labels.get_or_insert_default();
                selector.insert(PLATFORM.into(), platform.name.into());
            }
            stack.add_daemon_set(pods.on_nodes(PLATFORM, platform.name).build());
        }
    }
}
