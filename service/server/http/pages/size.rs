//! A suite's size along the baseline branch, as a plot.

use super::{Chrome, Moment, Parameters, render};
use crate::common::report::evidence::{growth, measure_values};
use crate::common::report::{Count, Printable};
use crate::server::actions::sizes::{self, Point};
use crate::server::actions::{App, browse};
use crate::server::model::names::KnownNames;
use crate::server::model::{Access, DEFAULT_SUITE, Result};
use crate::wire::Role;
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::Measure;
use std::ops::Range;

/// Where the points may lie in the picture, which is 1000 by 300.
const ACROSS: Range<f64> = 110.0..970.0;
const DOWN: Range<f64> = 30.0..270.0;

#[derive(serde::Deserialize)]
pub struct Choice {
    suite: Option<String>,
    measure: Option<String>,
}

#[derive(Template)]
#[template(path = "size.html")]
struct Plot<'a> {
    chrome: Chrome,
    access: Access,
    known: KnownNames,
    suite: &'a str,
    measure: &'static str,
    dots: Vec<Dot>,
    lowest: u64,
    highest: u64,
}

struct Dot {
    point: Point,
    value: u64,
    /// Since the point before.
    growth: String,
    x: u32,
    y: u32,
}

pub async fn page(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(choice): Parameters<Choice>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    let (suite, known) = (choice.suite.as_deref().unwrap_or(DEFAULT_SUITE), browse::known_names(&app, &access).await?);
    let names = measure_values(&Measure::default()).map(|(name, _)| name);
    let column = names.iter().position(|name| Some(*name) == choice.measure.as_deref()).unwrap_or(0);
    let points = sizes::of_suite(&app, access.project.id, suite).await?;
    let values: Vec<u64> = points.iter().map(|point| measure_values(&point.measure)[column].1).collect();
    let [lowest, highest] = [values.iter().min(), values.iter().max()].map(|value| value.copied().unwrap_or(0));
    let place = |range: Range<f64>, part: u64, whole: u64| {
        let share = if whole == 0 { 0.5 } else { part as f64 / whole as f64 };
        (range.start + share * (range.end - range.start)) as u32
    };
    let dot = |(index, point): (usize, Point)| Dot {
        point,
        value: values[index],
        growth: growth(values[index.saturating_sub(1)], values[index]),
        x: place(ACROSS, index as u64, values.len() as u64 - 1),
        y: place(DOWN, highest - values[index], highest - lowest),
    };
    let dots = points.into_iter().enumerate().map(dot).collect();
    render(&Plot { chrome, access, known, suite, measure: names[column], dots, lowest, highest })
}
