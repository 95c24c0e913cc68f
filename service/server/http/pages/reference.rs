//! The API's reference, from its OpenAPI document.

use super::{Chrome, render};
use crate::server::model::Result;
use askama::Template;
use axum::Extension;
use axum::response::Response;
use serde_json::Value;
use std::sync::Arc;

#[derive(Template)]
#[template(path = "reference.html")]
struct Reference<'a> {
    chrome: Chrome,
    operations: Vec<Operation<'a>>,
    /// Each message's name, description and fields.
    messages: Vec<(&'a str, &'a str, Vec<Field<'a>>)>,
}

struct Operation<'a> {
    method: String,
    path: &'a str,
    summary: &'a str,
    description: &'a str,
    /// Its query parameters, body and reply.
    fields: Vec<Field<'a>>,
    example: String,
}

struct Field<'a> {
    name: String,
    /// Its type in words, and the message that those end in, if any.
    kind: (String, &'a str),
    description: &'a str,
    is_required: bool,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn kind(schema: &Value) -> (String, &str) {
    let within = |words: &str, inner| {
        let (rest, message) = kind(inner);
        (format!("{words}{rest}"), message)
    };
    let words = |list: &Value| Vec::from_iter(items(list).map(text)).join(" or ");
    match schema {
        _ if schema["$ref"].is_string() => {
            (String::new(), text(&schema["$ref"]).rsplit('/').next().unwrap_or_default())
        }
        _ if schema["enum"].is_array() => (words(&schema["enum"]), ""),
        _ if schema["items"].is_object() => within("list of ", &schema["items"]),
        _ if schema["additionalProperties"].is_object() => within("map to ", &schema["additionalProperties"]),
        _ => match items(&schema["oneOf"]).find(|choice| choice["type"] != "null") {
            Some(choice) => within("null or ", choice),
            None => (words(&schema["type"]) + text(&schema["type"]), ""),
        },
    }
}

fn fields(schema: &Value) -> Vec<Field<'_>> {
    let own = entries(&schema["properties"]).map(|(name, field)| Field {
        name: name.clone(),
        kind: kind(field),
        description: text(&field["description"]),
        is_required: items(&schema["required"]).any(|required| required == name),
    });
    let whole = (schema["$ref"].is_string() || schema["enum"].is_array()).then(|| Field {
        name: if schema["enum"].is_array() { "one of" } else { "all of" }.to_owned(),
        kind: kind(schema),
        description: "",
        is_required: false,
    });
    own.chain(whole).chain(items(&schema["allOf"]).flat_map(fields)).collect()
}

fn operation<'a>(path: &'a str, method: &str, operation: &'a Value) -> Operation<'a> {
    let parameters =
        items(&operation["parameters"]).filter(|parameter| parameter["in"] == "query").map(|parameter| Field {
            name: format!("?{}", text(&parameter["name"])),
            kind: kind(&parameter["schema"]),
            description: text(&parameter["description"]),
            is_required: parameter["required"] == true,
        });
    let body = |name: String, holder: &'a Value| {
        let (media_type, content) =
            entries(&holder["content"]).next().map_or(("nothing", &Value::Null), |(name, content)| (name, content));
        let kind =
            if media_type == "application/json" { kind(&content["schema"]) } else { (media_type.to_owned(), "") };
        Field { name, kind, description: "", is_required: holder["required"] == true }
    };
    let request = operation.get("requestBody").map(|request| body("body".to_owned(), request));
    let replies = entries(&operation["responses"]).filter(|(status, _)| *status != "default");
    let fields = parameters
        .chain(request)
        .chain(replies.map(|(status, reply)| body(format!("reply {status}"), reply)))
        .collect();
    Operation {
        method: method.to_uppercase(),
        path,
        summary: text(&operation["summary"]),
        description: text(&operation["description"]),
        fields,
        example: super::examples::command(&method.to_uppercase(), path, operation),
    }
}

pub async fn page(chrome: Chrome, Extension(api): Extension<Arc<Value>>) -> Result<Response> {
    let operations = entries(&api["paths"])
        .flat_map(|(path, item)| entries(item).map(|(method, each)| operation(path, method, each)));
    let messages = entries(&api["components"]["schemas"])
        .map(|(name, schema)| (name.as_str(), text(&schema["description"]), fields(schema)));
    render(&Reference { chrome, operations: operations.collect(), messages: messages.collect() })
}
