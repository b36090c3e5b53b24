//! Where on a machine the tools may act.

use mework_protocol::address::Machine;
use mework_shared::{HostPath, Id, wire::Scope};

use crate::engine::Engine;

impl Engine {
    /// A scope that allows nothing yet.
    pub(crate) fn scope(&self, is_local: bool, root: HostPath, spill: Id) -> Scope {
        let forbidden = self.forbidden_on(&Machine::Local).filter(|_| is_local);
        Scope {
            root,
            other_roots: Vec::new(),
            skill_roots: Vec::new(),
            spill,
            allowed: Vec::new(),
            granted: None,
            forbidden,
        }
    }

    pub(crate) fn forbidden_on(&self, machine: &Machine) -> Option<HostPath> {
        (*machine == Machine::Local).then(|| self.home.data().to_string_lossy().into())
    }
}
