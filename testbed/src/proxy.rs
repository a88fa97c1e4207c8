//! An unreliable way to the API server. It listens on loopback without TLS and has no rights of its own:
//! it passes on each caller's token.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

use crate::{Cluster, credentials};

/// One request, as the proxy saw it.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub token: String,
}

impl Call {
    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=true")
    }

    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }

    pub fn is_election(&self) -> bool {
        self.path.contains("/leases/") || (self.is_write() && self.path.contains("/leases"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// This status, without reaching the API server.
    Refuse(u16),
    Delay(Duration),
    /// The API server carries it out, and the connection closes before the reply.
    LoseReply,
    /// The event with which the API server ends a watch whose version etcd has compacted.
    Expire,
    /// It waits for the next rule.
    Hold,
}

type Rule = Box<dyn FnMut(&Call) -> Option<Mishap> + Send>;

#[derive(Default)]
struct Shared {
    rule: Mutex<Option<Rule>>,
    calls: Mutex<Vec<(Call, Option<Mishap>)>>,
    new_rule: Notify,
    cut: Notify,
    silence: Notify,
}

pub struct Proxy {
    address: String,
    shared: Arc<Shared>,
    /// Its own, so that a test which blocks does not stall it.
    runtime: Option<Runtime>,
}

impl Proxy {
    pub async fn start(cluster: &Cluster) -> Result<Self> {
        let plane = &cluster.plane;
        let anonymous =
            plane.scope.write("proxy.kubeconfig", plane.kubeconfig_for(&plane.url(), json!({})))?;
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (handle, shared) = (runtime.handle().clone(), Arc::<Shared>::default());
        let mut proxy = Self { address: String::new(), shared: shared.clone(), runtime: Some(runtime) };
        let listen = async move {
            let (upstream, listener) =
                (credentials::client(&anonymous).await?, TcpListener::bind("127.0.0.1:0").await?);
            let address = listener.local_addr()?.to_string();
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(serve(stream, upstream.clone(), shared.clone()));
                }
            });
            anyhow::Ok(address)
        };
        proxy.address = handle.spawn(listen).await??;
        Ok(proxy)
    }

    /// `host:port`
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Decides the fate of each request from now on, and of those that are being held.
    pub fn set_rule(&self, rule: impl FnMut(&Call) -> Option<Mishap> + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Some(Box::new(rule));
        self.shared.new_rule.notify_waiters();
    }

    /// Closes every open connection.
    pub fn cut(&self) {
        self.shared.cut.notify_waiters();
    }

    /// Every open connection stays open, and carries nothing ever again.
    pub fn silence(&self) {
        self.shared.silence.notify_waiters();
    }

    /// Each decision since the last call of this, oldest first.
    pub fn take_calls(&self) -> Vec<(Call, Option<Mishap>)> {
        std::mem::take(&mut self.shared.calls.lock().unwrap())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn serve(stream: TcpStream, upstream: kube::Client, shared: Arc<Shared>) -> Result<(), Infallible> {
    stream.set_nodelay(true).ok();
    let answer = service_fn(|request| answer(request, &upstream, &shared));
    let connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
    tokio::select! {
        _ = connection => Ok(()),
        () = shared.cut.notified() => Ok(()),
        () = shared.silence.notified() => std::future::pending().await,
    }
}

/// An error closes the connection.
async fn answer(
    request: Request<Incoming>,
    upstream: &kube::Client,
    shared: &Shared,
) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let token = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = token.unwrap_or_default().trim_start_matches("Bearer ").to_owned();
    let call = Call { method: head.method.clone(), path: head.uri.to_string(), token };
    let mishap = decide(&call, shared).await;
    match mishap {
        Some(Mishap::Refuse(code)) => return refusal(code),
        Some(Mishap::Delay(delay)) => tokio::time::sleep(delay).await,
        Some(Mishap::Expire) => {
            let event = json!({"type": "ERROR", "object": failure(410)});
            return Ok(Response::new(format!("{event}\n").into_bytes().into()));
        }
        _ => {}
    }
    let reply = upstream.send(Request::from_parts(head, body.into())).await?;
    if mishap == Some(Mishap::LoseReply) {
        bail!("the reply is lost");
    }
    Ok(reply)
}

async fn decide(call: &Call, shared: &Shared) -> Option<Mishap> {
    loop {
        let new_rule = shared.new_rule.notified();
        let mishap = shared.rule.lock().unwrap().as_mut().and_then(|rule| rule(call));
        shared.calls.lock().unwrap().push((call.clone(), mishap));
        if mishap != Some(Mishap::Hold) {
            return mishap;
        }
        new_rule.await;
    }
}

/// A 429 asks for a second's pause, as API Priority and Fairness does.
fn refusal(code: u16) -> Result<Response<Body>> {
    let mut status = failure(code);
    let mut response = Response::builder().status(code);
    if code == 429 {
        status["details"] = json!({"retryAfterSeconds": 1});
        response = response.header(header::RETRY_AFTER, "1");
    }
    Ok(response.body(status.to_string().into_bytes().into())?)
}

fn failure(code: u16) -> Value {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": format!("the proxy says {code}")})
}
