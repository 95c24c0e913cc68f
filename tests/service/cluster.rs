//! A way into a service's private Postgres, to set up what only time or a fault could.

use crate::support::{Service, eventually};
use sqlx::{Connection, PgConnection, Row};

pub fn postmaster(service: &Service) -> Option<String> {
    Some(
        std::fs::read_to_string(service.data.path().join("postgres/data/postmaster.pid"))
            .ok()?
            .lines()
            .next()?
            .to_owned(),
    )
}

pub fn database_url(service: &Service) -> String {
    format!("postgres://spirv_review@localhost/postgres?host={}", service.data.path().join("postgres").display())
}

/// Runs statements, and returns the first column of their rows.
#[track_caller]
pub fn sql(service: &Service, statements: &str) -> Vec<String> {
    let run = async {
        let mut db = PgConnection::connect(&database_url(service)).await?;
        sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).fetch_all(&mut db).await
    };
    let rows = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(run).unwrap();
    rows.iter().map(|row| row.get_unchecked(0)).collect()
}

#[track_caller]
pub fn jobs_are_done(service: &Service) {
    eventually("the queue is empty", || sql(service, "select id from jobs").is_empty());
}
