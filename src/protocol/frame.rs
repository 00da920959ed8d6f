//! Frames: a four-byte length, a byte for the kind, and the body.

use std::io;

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use crate::model::PaneId;

/// The largest frame on the control socket.
pub const MAX_FRAME_BYTES: usize = 256 << 20;
/// The largest that an agent may send on its session's socket.
pub const SESSION_FRAME_BYTES: usize = 4 << 20;

const LENGTH_BYTES: usize = 4;
const READ_BYTES: usize = 16 << 10;

const MESSAGE: u8 = 0;
const SCREEN: u8 = 1;
const STDIN: u8 = 2;
const STDOUT: u8 = 3;
const STDERR: u8 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// One of [`super::message`], as JSON.
    Message(Vec<u8>),
    /// A change to a pane's screen, which the client acknowledges once it is drawn.
    Screen(PaneId, Vec<u8>),
    /// Input for the connection's running call. An empty one ends it.
    Stdin(Vec<u8>),
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

impl Frame {
    pub fn message(message: &impl Serialize) -> io::Result<Self> {
        Ok(Self::Message(serde_json::to_vec(message)?))
    }

    pub fn encode(&self, output: &mut Vec<u8>) {
        let (kind, pane, body) = match self {
            Self::Message(body) => (MESSAGE, None, body),
            Self::Screen(pane, body) => (SCREEN, Some(pane.0.to_be_bytes()), body),
            Self::Stdin(body) => (STDIN, None, body),
            Self::Stdout(body) => (STDOUT, None, body),
            Self::Stderr(body) => (STDERR, None, body),
        };
        output.extend(u32::try_from(self.length()).unwrap_or(u32::MAX).to_be_bytes());
        output.push(kind);
        output.extend(pane.into_iter().flatten());
        output.extend_from_slice(body);
    }

    /// The length that stands before it on the wire.
    pub fn length(&self) -> usize {
        1 + match self {
            Self::Screen(pane, body) => size_of_val(&pane.0) + body.len(),
            Self::Message(body) | Self::Stdin(body) | Self::Stdout(body) | Self::Stderr(body) => {
                body.len()
            }
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (&kind, body) = bytes.split_first()?;
        Some(match kind {
            MESSAGE => Self::Message(body.to_vec()),
            SCREEN => {
                let (pane, update) = body.split_first_chunk()?;
                Self::Screen(PaneId(u32::from_be_bytes(*pane)), update.to_vec())
            }
            STDIN => Self::Stdin(body.to_vec()),
            STDOUT => Self::Stdout(body.to_vec()),
            STDERR => Self::Stderr(body.to_vec()),
            _ => return None,
        })
    }
}

/// Cuts a byte stream into frames. A read that is cancelled loses nothing.
pub struct FrameReader<R> {
    source: R,
    buffer: Vec<u8>,
    consumed: usize,
    /// Longer frames are refused before they are read.
    pub max_bytes: usize,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(source: R, max_bytes: usize) -> Self {
        Self { source, buffer: Vec::new(), consumed: 0, max_bytes }
    }

    /// The next frame, or `None` at the end of the stream.
    pub async fn next(&mut self) -> io::Result<Option<Frame>> {
        loop {
            if let Some(frame) = self.take_buffered()? {
                return Ok(Some(frame));
            }
            self.buffer.drain(..std::mem::take(&mut self.consumed));
            if self.buffer.is_empty() {
                self.buffer.shrink_to(READ_BYTES);
            }
            self.buffer.reserve(READ_BYTES);
            if self.source.read_buf(&mut self.buffer).await? == 0 {
                return Ok(None);
            }
        }
    }

    fn take_buffered(&mut self) -> io::Result<Option<Frame>> {
        let invalid = |message: String| io::Error::new(io::ErrorKind::InvalidData, message);
        let Some((length, rest)) = self.buffer[self.consumed..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        if length > self.max_bytes {
            let limit = self.max_bytes;
            return Err(invalid(format!(
                "a message of {length} bytes is over the limit of {limit}"
            )));
        }
        let Some(bytes) = rest.get(..length) else { return Ok(None) };
        self.consumed += LENGTH_BYTES + length;
        Frame::decode(bytes).map(Some).ok_or_else(|| invalid("a malformed frame".to_owned()))
    }
}

/// Writes frames until either end closes. Those that are ready together go out in one write.
pub async fn write_all(mut frames: mpsc::Receiver<Frame>, mut sink: impl AsyncWrite + Unpin) {
    while let Some(frame) = frames.recv().await {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        while let Ok(frame) = frames.try_recv() {
            frame.encode(&mut bytes);
        }
        if sink.write_all(&bytes).await.is_err() || sink.flush().await.is_err() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read_all(source: impl AsyncRead + Unpin) -> io::Result<Vec<Frame>> {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let (mut reader, mut frames) = (FrameReader::new(source, 1024), Vec::new());
            while let Some(frame) = reader.next().await? {
                frames.push(frame);
            }
            Ok(frames)
        })
    }

    fn frame() -> impl Strategy<Value = Frame> {
        (0..5, any::<u32>(), vec(any::<u8>(), 0..40)).prop_map(|(kind, pane, body)| match kind {
            0 => Frame::Message(body),
            1 => Frame::Screen(PaneId(pane), body),
            2 => Frame::Stdin(body),
            3 => Frame::Stdout(body),
            _ => Frame::Stderr(body),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_split_at_any_byte_changes_nothing(frames in vec(frame(), 0..6), cut: usize) {
            let mut bytes = Vec::new();
            frames.iter().for_each(|frame| frame.encode(&mut bytes));
            let (head, tail) = bytes.split_at(cut % (bytes.len() + 1));
            prop_assert_eq!(read_all(head.chain(tail)).unwrap(), frames);
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_length() {
        let error = read_all(&[0u8, 0, 4, 1][..]).unwrap_err();
        assert!(error.to_string().contains("over the limit"), "{error}");
    }
}
