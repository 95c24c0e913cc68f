//! The REST API under `/api/v1`. Handlers check access and call one action.

mod admin;
mod baselines;
mod changes;
mod ci_jobs;
mod contents;
mod decisions;
mod downloads;
mod integrations;
mod projects;
mod runs;

use crate::server::actions::App;
use crate::wire::ErrorReply;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(OpenApi)]
#[openapi(info(title = "spirv-review", version = "1"), components(schemas(ErrorReply)), security(("token" = [])))]
struct Document;

/// The routes, and the document that describes them.
pub fn router(app: &App) -> (Router<App>, utoipa::openapi::OpenApi) {
    let uploads = OpenApiRouter::new()
        .routes(routes!(runs::start))
        .routes(routes!(contents::put_batch))
        .routes(routes!(contents::put));
    let routes = OpenApiRouter::new()
        .routes(routes!(projects::list, projects::create))
        .routes(routes!(projects::get, projects::update, projects::delete))
        .routes(routes!(admin::project_log))
        .routes(routes!(admin::log))
        .routes(routes!(admin::users, admin::invite))
        .routes(routes!(admin::update_user))
        .routes(routes!(admin::reset_user))
        .routes(routes!(contents::limits))
        .routes(routes!(projects::members))
        .routes(routes!(projects::set_member, projects::remove_member))
        .routes(routes!(projects::invite_again))
        .routes(routes!(projects::tokens, projects::create_token))
        .routes(routes!(projects::revoke_token))
        .routes(routes!(integrations::forge, integrations::set_forge, integrations::remove_forge))
        .routes(routes!(integrations::webhooks, integrations::add_webhook))
        .routes(routes!(integrations::remove_webhook))
        .routes(routes!(integrations::deliveries))
        .routes(routes!(integrations::resend_delivery))
        .routes(routes!(integrations::undelivered))
        .routes(routes!(integrations::resend_undelivered))
        .routes(routes!(integrations::resend_run))
        .routes(routes!(integrations::checkup))
        .routes(routes!(ci_jobs::trusted, ci_jobs::trust, ci_jobs::distrust))
        .routes(routes!(ci_jobs::exchange))
        .routes(routes!(baselines::get))
        .routes(routes!(baselines::judged_ancestor))
        .routes(routes!(baselines::history))
        .routes(routes!(contents::get))
        .routes(routes!(runs::list))
        .routes(routes!(runs::get))
        .routes(routes!(runs::finish))
        .routes(routes!(downloads::summary))
        .routes(routes!(downloads::archive))
        .routes(routes!(downloads::patch))
        .routes(routes!(changes::list))
        .routes(routes!(changes::get))
        .routes(routes!(changes::diff))
        .routes(routes!(changes::hints))
        .routes(routes!(changes::patterns))
        .routes(routes!(changes::variants))
        .routes(routes!(changes::evidence))
        .routes(routes!(changes::find))
        .routes(routes!(decisions::of_run, decisions::decide))
        .routes(routes!(decisions::undo))
        .routes(routes!(decisions::of_project))
        .routes(routes!(decisions::items))
        .routes(routes!(decisions::comments, decisions::comment))
        .routes(routes!(decisions::resolve))
        .merge(uploads.layer(super::upload_limit(app)));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let error = ResponseBuilder::new()
        .description("An error")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorReply"))))
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), error.clone().into());
            // Handlers of different resources share their names.
            operation.operation_id = None;
        }
    }
    let served = document.clone();
    (router.route("/api/v1/openapi.json", get(async move || Json(served))), document)
}

/// What users uploaded is saved by a browser, and never run.
fn attachment(kind: &'static str, body: impl Into<Body>) -> Response {
    let policy = (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'");
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, "attachment"), policy], body.into()).into_response()
}
