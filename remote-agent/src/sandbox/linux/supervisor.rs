//! The daemon's thread for one confined command. It lasts for as long as any of the command's processes.

use std::{
    io::{self, IoSliceMut, Write},
    mem::MaybeUninit,
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
    sync::Arc,
};

use libc::*;
use mework_shared::{mux, wire::Reach};
use rustix::{
    io::Errno,
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags},
};

use super::{
    broker,
    caller::{Caller, Listener, Reply},
    connections::{self, PROXY_ADDRESS},
    servers, signals, writes,
};
use crate::{
    sandbox::{
        plan::{Launch, Plan},
        proxy::Proxy,
    },
    threads,
};

/// Connections that wait or go through the proxy, and named pipes that wait for their other end.
const MAX_WAITING: usize = 512;

struct Supervisor {
    plan: Plan,
    proxy: Proxy,
}

pub fn launch(agent: &Path, plan: Plan, proxy: Proxy) -> io::Result<Launch> {
    let (ours, theirs) = UnixStream::pair()?;
    let address = (plan.reach == Reach::Workspaces).then_some(PROXY_ADDRESS);
    threads::start(move || Arc::new(Supervisor { plan, proxy }).run(ours))?;
    Ok(Launch { wrapper: vec![agent.into(), "confined".into()], stdin: OwnedFd::from(theirs).into(), proxy: address })
}

impl Supervisor {
    fn run(self: Arc<Self>, mut socket: UnixStream) -> io::Result<()> {
        socket.write_all(&mux::encode(&self.plan))?;
        socket.shutdown(Shutdown::Write)?;
        let Some(listener) = receive_listener(socket)? else { return Ok(()) };
        while let Some(caller) = listener.next() {
            self.answer(caller);
        }
        Ok(())
    }

    fn answer(self: &Arc<Self>, caller: Caller) {
        let conversation = self.plan.conversation;
        let gate = self.proxy.gate();
        match caller.call() {
            SYS_connect => self.aside(caller, |own, caller| connections::connect(caller, &own.plan, &own.proxy)),
            SYS_listen => caller.reply(servers::listen(&caller, conversation)),
            SYS_fcntl => caller.reply(signals::judge(caller.int(2), conversation, gate)),
            SYS_kill | SYS_tkill | SYS_tgkill | SYS_rt_sigqueueinfo | SYS_rt_tgsigqueueinfo => {
                caller.reply(signals::judge(caller.int(0), conversation, gate));
            }
            _ => match writes::judge(&caller, &self.plan, gate) {
                Ok(writes::Handling::Proceed) => caller.reply(Ok(Reply::Proceed)),
                Ok(writes::Handling::Make(change)) if broker::may_block(&change) => {
                    self.aside(caller, |_, caller| caller.reply(broker::make(caller, change)));
                }
                Ok(writes::Handling::Make(change)) => caller.reply(broker::make(&caller, change)),
                Err(error) => caller.reply(Err(error)),
            },
        }
    }

    /// For work that may wait long, and replies itself.
    fn aside(self: &Arc<Self>, caller: Caller, work: impl FnOnce(&Self, &Caller) + Send + 'static) {
        let caller = Arc::new(caller);
        let own = self.clone();
        let waiting = caller.clone();
        if Arc::strong_count(self) > MAX_WAITING || threads::start(move || work(&own, &waiting)).is_err() {
            caller.reply(Err(Errno::NOBUFS));
        }
    }
}

/// `None` if the command needs no supervisor, or did not start.
fn receive_listener(socket: UnixStream) -> io::Result<Option<Listener>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => Ok(descriptors.next().map(Listener::new)),
        _ => Ok(None),
    }
}
