//! Serves the table over MCP, on stdio. It is the only file that knows rmcp.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{JoinSet, spawn_local};

use super::context::Patience;
use super::table::Entry;
use super::{Context, schema};
use crate::error::{Context as _, Error, Result};
use crate::model::text::headline;
use crate::protocol::tools::ListGrants;

/// Harnesses give up on a call after a minute, and not all of them say so.
const PATIENCE: Duration = Duration::from_secs(45);
/// Fewer than the connections that a session may have, which its hooks need too.
const CALLS_AT_ONCE: usize = 8;
const CALLS_WAITING: usize = 64;
const MAX_ERROR_CHARS: usize = 2_000;
const INPUT_BUFFER_BYTES: usize = 16 << 10;

enum Job {
    List(oneshot::Sender<Result<Vec<Entry>>>),
    Call(Box<Entry>, rmcp::model::JsonObject, oneshot::Sender<Result<String>>),
}

/// rmcp wants futures that can change threads, and a connection cannot, so jobs are handed over.
struct Front {
    jobs: mpsc::Sender<Job>,
}

/// Returns when the client closes the input.
pub async fn serve() -> Result<()> {
    // rmcp tells no handler that the input has ended, so the input is passed on from here.
    let (mut feed, input) = tokio::io::duplex(INPUT_BUFFER_BYTES);
    let (present, presence) = watch::channel(());
    spawn_local(async move {
        tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await.ok();
        drop(present);
    });
    let (jobs, mut queue) = mpsc::channel(CALLS_WAITING);
    spawn_local(async move {
        let (mut running, patience) = (JoinSet::new(), Patience { longest: PATIENCE, presence });
        while let Some(job) = queue.recv().await {
            running.spawn_local(work(job, Context::within(patience.clone())));
            if running.len() >= CALLS_AT_ONCE {
                running.join_next().await;
            }
        }
    });
    match (Front { jobs }).serve((input, tokio::io::stdout())).await {
        Ok(service) => service.waiting().await.map(drop).context("cannot serve MCP"),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(cause).context("cannot greet the MCP client"),
    }
}

async fn work(job: Job, context: Context) {
    match job {
        Job::List(reply) => {
            let offered = context.insist(ListGrants).await.map(|grants| {
                Entry::all().into_iter().filter(|entry| grants.contains(&entry.grant)).collect()
            });
            reply.send(offered).ok();
        }
        Job::Call(entry, arguments, mut reply) => {
            let run = async {
                context.require(entry.grant).await?;
                schema::parse(&entry.command, arguments)?.run(&context).await
            };
            let answer = tokio::select! {
                // A call that was cancelled while it waited must not begin.
                biased;
                () = reply.closed() => return,
                answer = run => answer,
            };
            if reply.send(answer).is_ok() {
                context.delivered().await.ok();
            }
        }
    }
}

impl Front {
    async fn hand_over<T>(
        &self,
        request: &RequestContext<RoleServer>,
        job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        self.jobs.try_send(job(reply)).map_err(|_| {
            Error::new(format!("{CALLS_WAITING} calls are waiting already"))
                .hint("try again when they have been answered")
        })?;
        let replied = request.ct.run_until_cancelled(replied).await;
        replied.context("the call was cancelled")?.map_err(|_| Error::new("the tool hit a bug"))?
    }
}

impl ServerHandler for Front {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agentmux", crate::VERSION))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params(
                "the tools come on one page, with no cursor",
                None,
            ));
        }
        let offered = self.hand_over(&request, Job::List).await;
        let offered = offered.map_err(|error| ErrorData::internal_error(error.message, None))?;
        let describe = |entry: Entry| {
            let about = entry.command.get_about().map(ToString::to_string).unwrap_or_default();
            rmcp::model::Tool::new(entry.name(), about, schema::of(&entry.command))
                .annotate(ToolAnnotations::new().read_only(entry.reads_only))
        };
        Ok(ListToolsResult::with_all_items(offered.into_iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let entry = Entry::all().into_iter().find(|entry| entry.name() == call.name);
        let entry = entry.map(Box::new).ok_or_else(|| {
            ErrorData::invalid_params(
                format!("there is no tool `{}`", headline(&call.name, 60)),
                None,
            )
        })?;
        let arguments = call.arguments.unwrap_or_default();
        let text = |text| vec![ContentBlock::text(text)];
        let result =
            match self.hand_over(&request, |reply| Job::Call(entry, arguments, reply)).await {
                // A command says nothing when all is well, but some model APIs refuse an empty result.
                Ok(answer) if answer.is_empty() => CallToolResult::success(text("done".to_owned())),
                Ok(answer) => CallToolResult::success(text(answer)),
                Err(Error { message, hints, .. }) => {
                    let hints: String =
                        hints.iter().map(|hint| format!("\nhint: {hint}")).collect();
                    let message: String = message.chars().take(MAX_ERROR_CHARS).collect();
                    CallToolResult::error(text(message + &hints))
                }
            };
        Ok(result.into())
    }

    /// rmcp takes a known method for an unknown one if its parameters have the wrong shape.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match request.method.as_str() {
            method @ ("initialize" | "tools/list" | "tools/call") => {
                ErrorData::invalid_params(format!("the parameters of {method} are malformed"), None)
            }
            unknown => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, headline(unknown, 60), None),
        })
    }
}
