//! Decompresses a request's body as it arrives, and gives up on one that stalls.

use super::refusal::Refusal;
use crate::server::actions::App;
use async_compression::tokio::bufread::{GzipDecoder, ZstdDecoder};
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use std::io;
use std::time::Duration;
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::sync::CancellationToken;

const PIECE_BYTES: usize = 1 << 16;

pub async fn receive(State(app): State<App>, request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let ((mut parts, body), stalled) = (request.into_parts(), CancellationToken::new());
    let pieces = watched(body, app.stall_limit, stalled.clone());
    let encoding = parts.headers.remove(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
    // Either format may be several streams in a row, as `cat` or a parallel compressor makes it.
    let body = match encoding.as_deref() {
        None | Some(b"identity") => Body::from_stream(pieces),
        Some(b"gzip") => {
            let mut decoder = GzipDecoder::new(StreamReader::new(pieces));
            decoder.multiple_members(true);
            Body::from_stream(ReaderStream::with_capacity(decoder, PIECE_BYTES))
        }
        Some(b"zstd") => {
            let mut decoder = ZstdDecoder::new(StreamReader::new(pieces));
            decoder.multiple_members(true);
            Body::from_stream(ReaderStream::with_capacity(decoder, PIECE_BYTES))
        }
        Some(_) => {
            let message = "a body may be compressed with gzip or zstd";
            return Refusal::from_status(StatusCode::UNSUPPORTED_MEDIA_TYPE, message).into_response();
        }
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    let response = next.run(Request::from_parts(parts, body)).await;
    if !stalled.is_cancelled() {
        return response;
    }
    let message =
        format!("nothing of the request arrived for {} (--stall-limit)", humantime::format_duration(app.stall_limit));
    Refusal::from_status(StatusCode::REQUEST_TIMEOUT, &message).into_response()
}

/// The body's pieces, or an error if one takes longer than `limit`.
fn watched(body: Body, limit: Duration, stalled: CancellationToken) -> impl Stream<Item = io::Result<Bytes>> {
    let next = move |(mut pieces, stalled): (axum::body::BodyDataStream, CancellationToken)| async move {
        let piece = match tokio::time::timeout(limit, pieces.next()).await {
            Ok(piece) => piece?.map_err(io::Error::other),
            Err(elapsed) => {
                stalled.cancel();
                Err(elapsed.into())
            }
        };
        Some((piece, (pieces, stalled)))
    };
    futures_util::stream::unfold((body.into_data_stream(), stalled), next).fuse()
}
