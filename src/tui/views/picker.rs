//! A list that narrows as one types: of sessions, commands, hosts, archives or checkpoints.

use std::cmp::Reverse;
use std::collections::HashSet;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::field::Field;
use super::scroller::Scroller;
use super::{Flow, Hint, Placement, View, dialogs, timeline};
use crate::error::Result;
use crate::model::SessionId;
use crate::model::text::counted;
use crate::protocol::review::{CheckpointInfo, Checkpoints, Undo, UndoTo};
use crate::protocol::session::{ListArchived, Restore, SessionInfo};
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, Target, below, row, split_left, text_width};
use crate::tui::chrome::{Badge, age, reach};
use crate::tui::command::{Command, Scope, TABLE};
use crate::tui::context::Context;
use crate::tui::link::{Effect, Pending, arrived};
use crate::tui::roster::Reach;

const WIDTH: u16 = 80;
const MOST_ROWS: usize = 16;

struct Item {
    name: String,
    detail: String,
    /// Shown at the right, and not searched.
    tag: Span<'static>,
    choose: Box<dyn Fn(&Context)>,
}

/// What a server has sent, to be made into items.
type Reply = Box<dyn FnOnce(&Context) -> Vec<Item>>;

pub struct Picker {
    title: &'static str,
    field: Field,
    items: Vec<Item>,
    /// The items that match, best first.
    shown: Vec<usize>,
    scroller: Scroller,
    /// Items that servers have yet to send.
    coming: Vec<Option<Pending<Reply>>>,
}

impl Picker {
    fn new(title: &'static str, items: Vec<Item>) -> Self {
        let (field, scroller) = (Field::line("", "type to filter"), Scroller::with_cursor());
        Self {
            title,
            field,
            shown: (0..items.len()).collect(),
            items,
            scroller,
            coming: Vec::new(),
        }
    }

    pub fn sessions(cx: &Context) -> Self {
        let item = |session: &SessionInfo| {
            let id = session.id;
            let show = move |cx: &Context| cx.link.emit(Effect::Show(id));
            session_item(session, Badge::of(session, cx).whole(), show, cx)
        };
        Self::new("sessions", cx.roster.sessions.iter().map(item).collect())
    }

    pub fn commands(cx: &Context) -> Self {
        let offered = TABLE.iter().filter(|entry| {
            entry.command.applies_in(Scope::Prefix)
                && !matches!(entry.command, Command::Numbered | Command::Palette)
        });
        let items = offered.map(|entry| {
            let keys = cx.settings.keymap.chord(entry.command).unwrap_or_default();
            Item {
                name: entry.name.to_owned(),
                detail: entry.help.to_owned(),
                tag: Span::styled(keys, cx.theme.key),
                choose: Box::new(|cx| cx.link.emit(Effect::Run(entry.command, None))),
            }
        });
        Self::new("commands", items.collect())
    }

    pub fn hosts(cx: &Context) -> Self {
        let items = cx.roster.hosts.iter().filter_map(|host| {
            let (id, name) = (host.id, host.name.clone()?);
            let sessions = cx.roster.sessions.iter().filter(|session| session.id.host() == id);
            let detail = match &host.reach {
                Reach::Lost(error) => error.message.replace('\n', " "),
                _ => counted(sessions.count(), "session"),
            };
            let choose = Box::new(move |cx: &Context| match cx.roster.nearest_on(id) {
                Some(session) if cx.roster.is_up(id) => cx.link.emit(Effect::Show(session)),
                _ => cx.link.emit(Effect::Retry(id)),
            });
            Some(Item { name, detail, tag: reach(host, cx), choose })
        });
        Self::new("hosts", items.collect())
    }

    pub fn archives(cx: &Context) -> Self {
        let hosts = cx.roster.hosts.iter().filter(|host| host.reach == Reach::Up);
        let coming = hosts.map(|host| {
            listed(cx.link.to(host.id).call(ListArchived), cx, |session: SessionInfo, cx| {
                let id = session.id;
                let restore = move |cx: &Context| {
                    cx.link.perform(Restore { session: id.into() }, dialogs::started);
                };
                session_item(&session, Span::default(), restore, cx)
            })
        });
        Self { coming: coming.collect(), ..Self::new("restore", Vec::new()) }
    }

    pub fn checkpoints(session: SessionId, cx: &Context) -> Self {
        let reply = cx.link.call(Checkpoints { session: session.into() });
        let items = listed(reply, cx, move |checkpoint: CheckpointInfo, _| {
            let CheckpointInfo { number, label, stat, time, current, .. } = checkpoint;
            Item {
                name: format!("{number} {label}"),
                detail: format!(
                    "{} +{} −{}",
                    counted(stat.files, "file"),
                    stat.added,
                    stat.removed
                ),
                tag: if current { "here".into() } else { age(time).into() },
                choose: Box::new(move |cx| {
                    let call = Undo { session: session.into(), to: UndoTo::Checkpoint(number) };
                    cx.link.perform(call, timeline::report);
                }),
            }
        });
        Self { coming: vec![items], ..Self::new("return to a checkpoint", Vec::new()) }
    }

    /// Names are matched fuzzily, and come before items whose detail holds the text.
    fn filter(&mut self) {
        let needle = self.field.text().trim().to_lowercase();
        self.shown = fuzzy_matches(&needle, self.items.iter().map(|item| item.name.as_str()));
        let named: HashSet<usize> = self.shown.iter().copied().collect();
        for (index, item) in self.items.iter().enumerate() {
            if !named.contains(&index) && item.detail.to_lowercase().contains(&needle) {
                self.shown.push(index);
            }
        }
        self.scroller = Scroller::with_cursor();
    }

    fn choose(&self, place: usize, cx: &Context) -> Flow {
        let Some(&index) = self.shown.get(place) else { return Flow::Stay };
        (self.items[index].choose)(cx);
        Flow::Close
    }
}

/// The places of the names that hold the letters of each word typed, the best first.
fn fuzzy_matches<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut letters) = (Matcher::default(), Vec::new());
    let rank = |(place, name): (usize, &str)| {
        let score = pattern.score(Utf32Str::new(name, &mut letters), &mut matcher)?;
        Some((!name.eq_ignore_ascii_case(typed), Reverse(score), place))
    };
    let mut ranked: Vec<_> = names.enumerate().filter_map(rank).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., place)| place).collect()
}

/// What a server replies, newest first.
fn listed<T: 'static>(
    reply: impl Future<Output = Result<Vec<T>>> + 'static,
    cx: &Context,
    item: impl Fn(T, &Context) -> Item + 'static,
) -> Option<Pending<Reply>> {
    Some(cx.link.spawn(async {
        let all = reply.await?.into_iter().rev();
        Ok(Box::new(move |cx: &Context| all.map(|one| item(one, cx)).collect()) as Reply)
    }))
}

fn session_item(
    session: &SessionInfo,
    tag: Span<'static>,
    choose: impl Fn(&Context) + 'static,
    cx: &Context,
) -> Item {
    let detail = format!("{} · {}", cx.roster.repository_name(session), session.profile);
    Item { name: cx.roster.name_of(session), detail, tag, choose: Box::new(choose) }
}

impl View for Picker {
    fn placement(&self) -> Placement {
        Placement::Dialog
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let theme = &cx.theme;
        let height = self.items.len().clamp(1, MOST_ROWS) as u16 + 2;
        let inside = canvas.dialog(area, self.title, (WIDTH, height), theme);
        self.field.draw(canvas, row(inside, 0), theme);
        canvas.rule(row(inside, 1), &[], theme);
        let list = below(inside, 2);
        if self.shown.is_empty() && self.coming.iter().all(Option::is_none) {
            let text = if self.items.is_empty() { "there are none" } else { "nothing matches" };
            canvas.put(list, &[Span::styled(text, theme.muted)]);
        }
        let column = self.items.iter().map(|item| text_width(&item.name) + 2).max().unwrap_or(0);
        for (line, place) in self.scroller.visible(list.height, self.shown.len()).enumerate() {
            let (item, area) = (&self.items[self.shown[place]], row(list, line));
            let rest = canvas.put_right(area, &["  ".into(), item.tag.clone()]);
            let (name, detail) = split_left(rest, column);
            canvas.put(name, &[item.name.as_str().into()]);
            canvas.put(detail, &[Span::styled(&item.detail, theme.muted)]);
            let area = Rect { x: area.x.saturating_sub(1), width: area.width + 2, ..area };
            if place == self.scroller.place() {
                canvas.select(area, theme);
            }
            canvas.target(area, Target::Item(place));
        }
    }

    fn scope(&self, _: &Context) -> Scope {
        Scope::Typing
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![
            (Command::Confirm, "choose"),
            (Command::Down, "down"),
            (Command::Up, "up"),
            (Command::Close, "cancel"),
        ]
    }

    fn command(&mut self, command: Command, cx: &Context) -> Flow {
        match command {
            Command::Close => return Flow::Close,
            Command::Confirm => return self.choose(self.scroller.place(), cx),
            Command::Cycle => self.scroller.command(Command::Down, self.shown.len()),
            _ => self.scroller.command(command, self.shown.len()),
        };
        Flow::Stay
    }

    fn input(&mut self, input: &Input, _: &Context) -> Flow {
        let before = self.field.text().to_owned();
        self.field.input(input);
        if self.field.text() != before {
            self.filter();
        }
        Flow::Stay
    }

    fn click(&mut self, target: Target, cx: &Context) -> Flow {
        if let Target::Item(place) = target { self.choose(place, cx) } else { Flow::Stay }
    }

    fn scroll(&mut self, rows: isize, _: &Context) -> Flow {
        self.scroller.page(rows.signum(), self.shown.len());
        Flow::Stay
    }

    fn update(&mut self, cx: &Context) -> Flow {
        for answer in self.coming.iter_mut().filter_map(arrived).collect::<Vec<_>>() {
            match answer {
                Ok(reply) => {
                    let items = reply(cx);
                    // Added at the end, so that the cursor stays on what it was on.
                    self.shown.extend(self.items.len()..self.items.len() + items.len());
                    self.items.extend(items);
                }
                Err(error) => {
                    cx.link.emit(Effect::Fail(error));
                    return Flow::Close;
                }
            }
        }
        Flow::Stay
    }

    /// Only the first host is waited for.
    fn is_busy(&self) -> bool {
        self.coming.first().is_some_and(Option::is_some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_typed_in_full_comes_first_and_nothing_typed_keeps_the_order() {
        let find = |typed| fuzzy_matches(typed, ["fix-login-2", "Café", "fix-login"].into_iter());
        assert_eq!(find("fix-login"), [2, 0]);
        assert_eq!(find("log fx"), [0, 2]);
        assert_eq!(find("cafe"), [1]);
        assert_eq!(find(""), [0, 1, 2]);
    }
}
