//! Runs chat while a channel is configured. Until then nothing of it exists.

use std::rc::Rc;

use tokio::net::UnixStream;
use tokio::sync::Mutex;

use super::router::Router;
use super::{Caller, Server, background, blocking, concierge, connection, runs, settings};
use crate::agent::Profiles;
use crate::client::{self, Client};
use crate::error::{Context, Result};
use crate::git::Source;
use crate::github::LOGIN_VARIABLES;
use crate::protocol::remote::{ChannelStatus, CheckChannels, RemoveChannel, SetUp, SetUpStep};
use crate::remote::{Desk, Host, Remote, Vault, setup};

/// Held while channels are started or stopped.
pub type Chat = Mutex<Option<Remote>>;

pub fn routes(router: &mut Router<Caller>) {
    router.on(status).on(set_up).on(remove).on(concierge::converse).on(concierge::clear);
}

/// Makes the channels match the configuration, which has just been read.
pub fn follow(server: &Rc<Server>) {
    let server = Rc::clone(server);
    background("cannot start chat", async move { configure(&server).await });
}

async fn configure(server: &Rc<Server>) -> Result<()> {
    let mut chat = server.chat.lock().await;
    let config = server.settings.current();
    if chat.is_none() && !config.remote.has_channels() {
        return Ok(());
    }
    server.until(|| server.runs.is_ready().then_some(())).await;
    let paths = server.paths.clone();
    let vault = match config.remote.has_channels() {
        true => blocking(move || Vault::load(&paths)).await?,
        false => Vault::default(),
    };
    let remote = chat.get_or_insert_with(|| Remote::new(host(server)));
    remote.configure(Rc::clone(&config), vault).await;
    chat.take_if(|_| !config.remote.has_channels());
    // What was held back under the old limits may be due.
    server.touch();
    Ok(())
}

async fn connect(server: Rc<Server>) -> Result<Client> {
    let (near, far) = UnixStream::pair()?;
    tokio::task::spawn_local(connection::serve_client(Rc::clone(&server), far));
    let (client, _) = client::connect_over(near.into_std()?, server.token.clone()).await?;
    // That is for a person's client.
    if client.server.notice.is_some() {
        server.notice.set(client.server.notice.clone());
    }
    Ok(client)
}

fn host(server: &Rc<Server>) -> Host {
    let (called, present) = (Rc::clone(server), Rc::clone(server));
    let last_key = move || {
        let peers = present.peers.borrow();
        let terminals = peers.iter().filter(|peer| peer.attached.get() && !peer.read_only.get());
        terminals.map(|peer| peer.last_key.get()).max()
    };
    Host {
        connect: Box::new(move || Box::pin(connect(Rc::clone(&called)))),
        paths: server.paths.clone(),
        store: server.store.clone(),
        changes: server.changed.subscribe(),
        last_key: Box::new(last_key),
    }
}

pub async fn desk(server: &Server) -> Result<Rc<Desk>> {
    let chat = server.chat.lock().await;
    chat.as_ref().map(|remote| Rc::clone(&remote.desk)).context("chat is turned off")
}

/// Does at once what the watch on the configuration would do in a moment.
async fn catch_up(server: &Rc<Server>) -> Result<()> {
    server.settings.reload(&server.paths)?;
    configure(server).await
}

async fn status(Caller { server, .. }: Caller, _: CheckChannels) -> Result<Vec<ChannelStatus>> {
    catch_up(&server).await?;
    let checks = server.chat.lock().await.as_ref().map(Remote::status);
    let Some(checks) = checks else { return Ok(Vec::new()) };
    let channels = checks.await;
    // What it reports then holds after a crash too.
    server.store.flush().done().await.map(|()| channels)
}

async fn set_up(Caller { server, peer }: Caller, mut call: SetUp) -> Result<SetUpStep> {
    settings::follow_ssh_agent(&server.paths, &call.env);
    let (paths, config) =
        (server.paths.clone(), (*server.settings.reload(&server.paths)?.0).clone());
    let (call, repository) = blocking(move || {
        let repository = Source::discover(&call.cwd, &call.env).ok().map(|source| source.root);
        let library = Profiles::new(&paths, repository.as_deref());
        let names = library.list(&call.env).into_iter().map(|profile| profile.name);
        let profiles: Vec<_> =
            names.filter_map(|name| library.load(&name, &call.env).ok()).collect();
        let mut env = runs::granted_environment(&call.env, &profiles, &config);
        call.env.retain(|name, _| LOGIN_VARIABLES.contains(&name.as_str()));
        call.env.append(&mut env);
        Ok((call, repository))
    })
    .await?;
    let step = peer.while_connected(setup::set_up(&server.paths, call, repository)).await??;
    catch_up(&server).await.map(|()| step)
}

async fn remove(Caller { server, .. }: Caller, call: RemoveChannel) -> Result<()> {
    let paths = server.paths.clone();
    blocking(move || setup::remove(&paths, call.channel)).await?;
    catch_up(&server).await?;
    concierge::dismiss(&server, |speaker| speaker.channel == call.channel).await?;
    server.store.forget_chat(call.channel).done().await.map(drop)
}
