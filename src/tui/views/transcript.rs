//! A session's conversation, in one shape for every harness. At its end it follows the agent.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::scroller::Scroller;
use super::search::{Search, Step, layered};
use super::{Flow, Hint, View, draw_empty, draw_failure, keys_for};
use crate::error::{Error, Result};
use crate::model::text::{compact, counted};
use crate::model::transcript::{Entry, EntryKind};
use crate::model::{SessionId, State};
use crate::protocol::agent::Transcript;
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, inset, row};
use crate::tui::chrome::{Badge, heading};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::link::{Effect, Pending, arrived};
use crate::tui::theme::Theme;
use crate::tui::wrap::{printable, rows};

const MOST_ENTRIES: usize = 2000;
const FOLDED_ROWS: usize = 4;
/// Longer lines are hard to read.
const WIDEST: u16 = 120;
const GUTTER: u16 = 2;

struct Row {
    entry: usize,
    kind: EntryKind,
    content: Content,
}

enum Content {
    Gap,
    /// These bytes of the entry's text.
    Text(Range<usize>),
    /// So many rows are left out.
    Fold(usize),
}

impl Row {
    fn starts_entry(&self) -> bool {
        matches!(&self.content, Content::Text(bytes) if bytes.start == 0)
    }
}

/// An entry whose text is as it is drawn.
fn readable(mut entry: Entry) -> Entry {
    if let (EntryKind::ToolCall, Some(tool)) = (entry.kind, &entry.tool) {
        entry.text = format!("{tool}  {}", entry.text);
    }
    Entry { text: printable(entry.text.trim_end()), ..entry }
}

pub struct TranscriptView {
    session: SessionId,
    entries: Option<Result<Vec<Entry>>>,
    pending: Option<Pending<Vec<Entry>>>,
    /// The session's state and tokens when it was last read. A change means that there is more.
    read_at: Option<(State, u64)>,
    expanded: bool,
    rows: Vec<Row>,
    /// The width that the rows are for.
    laid_out: Option<u16>,
    scroller: Scroller,
    search: Search,
    found: Option<usize>,
}

impl TranscriptView {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            entries: None,
            pending: None,
            read_at: None,
            expanded: false,
            rows: Vec::new(),
            laid_out: None,
            scroller: Scroller::default(),
            search: Search::default(),
            found: None,
        }
    }

    /// Only the newest entries are kept, so those on screen can come back at another index.
    fn replace(&mut self, entries: Result<Vec<Entry>>) {
        let top = self.rows.get(self.scroller.top).map(|row| row.entry);
        if let (Some(top), Some(Ok(old)), Ok(new)) = (top, &self.entries, &entries) {
            let same = new.iter().take(top + 1).rposition(|entry| Some(entry) == old.get(top));
            let dropped = same.map_or(0, |index| top - index);
            let gone = self.rows.drain(..self.rows.partition_point(|row| row.entry < dropped));
            self.scroller.top -= gone.count();
            self.rows.iter_mut().for_each(|row| row.entry -= dropped);
        }
        self.entries = Some(entries);
        self.laid_out.into_iter().for_each(|width| self.lay_out(width));
    }

    fn set_expanded(&mut self, expanded: bool) {
        if std::mem::replace(&mut self.expanded, expanded) != expanded {
            self.laid_out.into_iter().for_each(|width| self.lay_out(width));
        }
    }

    fn lay_out(&mut self, width: u16) {
        let Some(Ok(entries)) = &self.entries else { return };
        let follows = self.scroller.is_at_end(self.rows.len());
        let start = |rows: &[Row], entry: usize| rows.partition_point(|row| row.entry < entry);
        let top = self.rows.get(self.scroller.top).map_or(0, |row| row.entry);
        let within = self.scroller.top.saturating_sub(start(&self.rows, top));
        self.rows.clear();
        for (index, entry) in entries.iter().enumerate() {
            let make = |content| Row { entry: index, kind: entry.kind, content };
            if index > 0 && entry.kind != EntryKind::ToolResult {
                self.rows.push(make(Content::Gap));
            }
            let mut texts = rows(&entry.text, width);
            let folds =
                !matches!(entry.kind, EntryKind::Prompt | EntryKind::Answer | EntryKind::Error);
            let fold = (folds && !self.expanded && texts.len() > FOLDED_ROWS + 1)
                .then(|| Content::Fold(texts.split_off(FOLDED_ROWS).len()));
            self.rows.extend(texts.into_iter().map(Content::Text).chain(fold).map(make));
        }
        let kept = (start(&self.rows, top) + within).min(start(&self.rows, top + 1));
        self.scroller.top = if follows { self.rows.len() } else { kept };
        (self.laid_out, self.found) = (Some(width), None);
    }

    fn find(&mut self, backwards: bool, cx: &Context) {
        // A match may lie in what is folded away.
        self.set_expanded(true);
        let Some(Ok(entries)) = &self.entries else { return };
        let is_hit = |row: usize| {
            let Row { entry, content, .. } = &self.rows[row];
            matches!(content, Content::Text(bytes) if self.search.starts_on(&entries[*entry].text, bytes))
        };
        let from = self.found.unwrap_or(self.scroller.top);
        self.found = Search::find(from, self.rows.len(), backwards, is_hit, cx);
        self.found.into_iter().for_each(|row| self.scroller.jump(row));
    }

    fn jump_to_prompt(&mut self, backwards: bool) {
        let top = self.scroller.top;
        let starts_prompt = |index: &usize| {
            self.rows[*index].starts_entry() && self.rows[*index].kind == EntryKind::Prompt
        };
        let mut prompts = (0..self.rows.len()).filter(starts_prompt);
        let found = if backwards {
            prompts.rfind(|row| *row < top)
        } else {
            prompts.find(|row| *row > top)
        };
        found.into_iter().for_each(|row| self.scroller.jump(row));
    }
}

/// An entry's mark, the mark's style and the text's.
fn look(kind: EntryKind, theme: &Theme) -> (&'static str, Style, Style) {
    match kind {
        EntryKind::Prompt => ("›", theme.title.patch(theme.accent), theme.title),
        EntryKind::Answer => ("●", Style::new(), Style::new()),
        EntryKind::Reasoning => ("~", theme.muted, theme.comment),
        EntryKind::ToolCall => ("▸", theme.key, theme.key),
        EntryKind::ToolResult => ("└", theme.muted, theme.muted),
        EntryKind::Error => ("✗", theme.error, theme.error),
        EntryKind::Unknown => ("?", theme.warning, theme.muted),
    }
}

impl View for TranscriptView {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let Some(session) = cx.roster.session(self.session) else { return };
        let theme = &cx.theme;
        let mut details = vec![cx.roster.name_of(session).into(), Badge::of(session, cx).whole()];
        details.extend(
            (session.tokens > 0)
                .then(|| Span::styled(format!("{} tokens", compact(session.tokens)), theme.muted)),
        );
        if matches!(&self.entries, Some(Ok(entries)) if entries.len() >= MOST_ENTRIES) {
            details.push(Span::styled(format!("the last {MOST_ENTRIES} entries"), theme.muted));
        }
        let area = heading(canvas, area, "transcript", details, theme);
        let area = self.search.draw(canvas, area, theme);
        match &self.entries {
            None => return,
            Some(Err(error)) => {
                let screen =
                    format!("{} scrolls back through its screen", keys_for(Command::CopyMode, cx));
                return draw_failure(canvas, area, &Error::new(&error.message).hint(screen), theme);
            }
            Some(Ok(entries)) if entries.is_empty() => {
                let text = format!(
                    "Nothing has been said yet. {} sends a prompt.",
                    keys_for(Command::Send, cx)
                );
                return draw_empty(canvas, area, &text, theme);
            }
            Some(Ok(_)) => {}
        }
        let inside = inset(area, 1);
        let width = inside.width.min(WIDEST).saturating_sub(GUTTER);
        if self.laid_out != Some(width) {
            self.lay_out(width);
        }
        let visible = self.scroller.visible(area.height, self.rows.len());
        canvas.offsets.push((area, visible.start as i64));
        let Some(Ok(entries)) = &self.entries else { return };
        for (line, shown) in self.rows[visible].iter().enumerate() {
            let (mark, mark_style, style) = look(shown.kind, theme);
            let mark = format!("{} ", if shown.starts_entry() { mark } else { " " });
            let rest = canvas.put(row(inside, line), &[Span::styled(mark, mark_style)]);
            let spans = match &shown.content {
                Content::Gap => continue,
                Content::Fold(rows) => {
                    vec![Span::styled(format!("… {}", counted(*rows, "more row")), style)]
                }
                Content::Text(bytes) => {
                    let text = &entries[shown.entry].text;
                    let found =
                        self.search.matches_on(text, bytes).map(|found| (found, theme.found));
                    let layers: Vec<_> =
                        [(bytes.clone(), style)].into_iter().chain(found).collect();
                    layered(text, bytes.clone(), &layers)
                }
            };
            canvas.put(rest, &spans);
        }
    }

    fn scope(&self, _: &Context) -> Scope {
        if self.search.is_typing() { Scope::Typing } else { Scope::Transcript }
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        if self.search.is_typing() {
            return Search::HINTS.to_vec();
        }
        vec![
            (Command::Send, "send a prompt"),
            (Command::Expand, if self.expanded { "fold" } else { "unfold" }),
            (Command::PreviousHunk, "earlier prompt"),
            (Command::Search, "search"),
            (Command::Close, "close"),
        ]
    }

    fn subject(&self) -> Option<SessionId> {
        Some(self.session)
    }

    fn command(&mut self, command: Command, cx: &Context) -> Flow {
        match (self.search.command(command), command) {
            (Step::Find { backwards }, _) => self.find(backwards, cx),
            (Step::Handled, _) => {}
            (_, Command::Close) => return Flow::Close,
            (_, Command::Send) => cx.link.emit(Effect::Run(command, Some(self.session))),
            (_, Command::Expand) => self.set_expanded(!self.expanded),
            (_, Command::NextHunk) => self.jump_to_prompt(false),
            (_, Command::PreviousHunk) => self.jump_to_prompt(true),
            _ => {
                self.scroller.command(command, self.rows.len());
                self.found = None;
            }
        }
        Flow::Stay
    }

    fn input(&mut self, input: &Input, _: &Context) -> Flow {
        self.search.input(input);
        Flow::Stay
    }

    fn scroll(&mut self, rows: isize, _: &Context) -> Flow {
        self.scroller.page(rows, self.rows.len());
        Flow::Stay
    }

    fn update(&mut self, cx: &Context) -> Flow {
        if let Some(entries) = arrived(&mut self.pending) {
            self.replace(entries);
        }
        let now = cx.roster.session(self.session).map(|session| (session.state, session.tokens));
        if self.pending.is_none() && std::mem::replace(&mut self.read_at, now) != now {
            let call = Transcript { session: self.session.into(), last: Some(MOST_ENTRIES) };
            let reply = cx.link.call(call);
            self.pending = Some(cx.link.spawn(async {
                let entries = reply.await?.into_iter().map(readable);
                Ok(tokio::task::spawn_blocking(|| entries.collect()).await?)
            }));
        }
        Flow::Stay
    }

    fn reconnected(&mut self, _: &Context) {
        self.read_at = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answers(numbers: Range<usize>) -> Result<Vec<Entry>> {
        let entry = |text| Entry { kind: EntryKind::Answer, time: None, tool: None, text };
        Ok(numbers.map(|number| entry(number.to_string())).collect())
    }

    #[test]
    fn what_is_being_read_stays_in_place_when_older_entries_drop_out() {
        let mut view = TranscriptView::new(SessionId(1));
        view.replace(answers(0..100));
        view.lay_out(40);
        view.scroller.jump(view.rows.iter().rposition(|row| row.entry == 50).unwrap());
        view.replace(answers(10..110));
        let top = &view.rows[view.scroller.top];
        assert_eq!((top.entry, top.starts_entry()), (40, true));
    }
}
