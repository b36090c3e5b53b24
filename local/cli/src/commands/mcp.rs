//! `mework mcp`: the file and shell tools as an MCP server on stdio.

use anyhow::Result;
use mework_protocol::{
    api::command,
    catalog::{Offer, OfferedTool},
    timeline::CallResult,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};

use crate::controller::Controller;

struct Server {
    controller: Controller,
    offer: Offer,
}

pub async fn serve(controller: &Controller, workspaces: Vec<String>) -> Result<()> {
    let controller = controller.never_asking();
    let offer = controller.call(command::OfferTools { workspaces }).await?;
    Server { controller, offer }.serve((tokio::io::stdin(), tokio::io::stdout())).await?.waiting().await?;
    Ok(())
}

fn declare(OfferedTool { name, description, parameters, is_read_only, is_shell }: &OfferedTool) -> Tool {
    let hints = ToolAnnotations::new().read_only(*is_read_only).destructive(!is_read_only).open_world(*is_shell);
    Tool::new(name.clone(), description.clone(), parameters.as_object().cloned().unwrap_or_default()).annotate(hints)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.server_info = Implementation::new("mework", env!("CARGO_PKG_VERSION"));
        config.instructions = Some(self.offer.instructions.clone());
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offer.tools.iter().map(declare).collect()))
    }

    /// A call that the client cancels is dropped, which ends its command.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = serde_json::Value::from(request.arguments.unwrap_or_default()).to_string();
        let command =
            command::RunOfferedTool { workspaces: self.offer.workspaces.clone(), name: request.name.into(), arguments };
        let result = match context.ct.run_until_cancelled(self.controller.call(command)).await {
            Some(Ok(CallResult { content, is_error, .. })) => {
                let images = content.images.iter();
                let images = images.filter_map(|image| Some(ContentBlock::image(image.base64()?, image.media_type())));
                let blocks = [ContentBlock::text(content.text)].into_iter().chain(images).collect();
                if is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) }
            }
            Some(Err(error)) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
            None => CallToolResult::error(vec![ContentBlock::text("Cancelled.")]),
        };
        Ok(result.into())
    }
}
