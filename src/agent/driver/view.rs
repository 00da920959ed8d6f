//! What the screen shows, read by a profile's rules and by one rule for menus that none knows.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::readings::Activity;
use super::{Driver, LOOK_INTERVAL};
use crate::agent::profile::signals::{ScreenRules, fits};
use crate::terminal::{ProgramStatus, Terminal};

/// A screen whose text has not changed for this long is at rest.
const STILL: Duration = Duration::from_millis(400);

/// A menu counts only among this many of the last rows that hold text.
const MENU_ROWS: usize = 16;

/// A cursor on a numbered choice, two opposite choices side by side, or a `[y/n]` that ends it all.
static MENU: LazyLock<Regex> = LazyLock::new(|| {
    let choice = "(?i-u:yes|accept|allow|approve|confirm|continue|proceed|trust|ok\
                  |no|decline|deny|reject|cancel|abort|quit|exit)(?-u:\\b)";
    let (cursor, edge) = ("^[ │┃]*[❯›>▶▸●→] *", "[^a-zA-Z\\n]*");
    let numbered = r"[0-9]+[.)] \S";
    let alternatives = [
        format!(r"{cursor}{numbered}.*\n(?:.*\n)??[ │┃○]*{numbered}"),
        format!(r"^[ │┃○]*{numbered}.*\n(?:.*\n)??{cursor}{numbered}"),
        format!(r"{cursor}{choice}.*\n{edge}{choice}"),
        format!(r"^{edge}{choice}.*\n{cursor}{choice}"),
        format!(r"^{edge}{choice}[^a-zA-Z]+{choice}{edge}$"),
        r"(?i-u:[\[(]y(?:es)?/no?[\])])[ :?]*\z".to_owned(),
    ];
    Regex::new(&format!("(?m){}", alternatives.join("|"))).expect("the pattern is valid")
});

/// A pane's screen, one line for each row.
pub trait Screen {
    fn text(&self) -> String;

    /// The same, with blanks for dim cells. Harnesses draw placeholders dim.
    fn text_without_dim(&self) -> String {
        self.text()
    }

    /// Whether the cursor has left the first column.
    fn is_mid_line(&self) -> bool {
        false
    }

    /// The last OSC 7501 report, which is asked for once after a restart.
    fn status(&self) -> Option<ProgramStatus> {
        None
    }

    /// The title, likewise.
    fn title(&self) -> Option<&str> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Composer {
    #[default]
    Absent,
    Empty,
    /// It holds dim text: a placeholder or a suggestion.
    Hint,
    Filled,
}

/// Where the screen shows input that has not been entered.
#[derive(Default)]
enum Unsent {
    #[default]
    Nothing,
    Draft(Range<usize>),
    /// No rule says where it begins.
    AtEnd,
}

#[derive(Default)]
pub struct View {
    pub text: String,
    /// The text of a permission dialog that the profile knows.
    pub permission: Option<String>,
    pub menu: bool,
    pub notice: bool,
    pub working: bool,
    pub composer: Composer,
    unsent: Unsent,
}

impl View {
    fn read(rules: &ScreenRules, screen: &dyn Screen, text: String) -> Self {
        let found = rules.composer.as_ref().and_then(|rule| rule.0.captures_iter(&text).last());
        let draft = found.as_ref().and_then(|found| found.name("draft"));
        // Whatever lies above the composer is history, however much it looks like a dialog.
        let live = found.as_ref().map_or(0, |found| draft.unwrap_or(found.get_match()).start());
        let permission = rules.permission.as_ref().and_then(|rule| rule.0.find_iter(&text).last());
        let permission = permission.filter(|dialog| dialog.end() > live);
        let tail = text.len() - last_rows(&text, MENU_ROWS).len();
        let menu = MENU.find_iter(&text[tail..]).any(|menu| tail + menu.end() > live);
        let composer = match draft.filter(|draft| draft.as_str().contains(is_text)) {
            _ if found.is_none() || menu || permission.is_some() => Composer::Absent,
            None => Composer::Empty,
            Some(draft) if is_dim(screen, &text, draft) => Composer::Hint,
            Some(_) => Composer::Filled,
        };
        Self {
            permission: permission.map(|dialog| dialog.as_str().to_owned()),
            menu,
            notice: composer == Composer::Absent && fits(&rules.notice, &text),
            working: fits(&rules.working, &text),
            composer,
            unsent: match draft.filter(|_| composer == Composer::Filled) {
                Some(draft) => Unsent::Draft(draft.range()),
                None if rules.composer.is_none() && screen.is_mid_line() => Unsent::AtEnd,
                None => Unsent::Nothing,
            },
            text,
        }
    }

    /// Whether this text is waiting for its Enter, however it was wrapped and framed.
    pub fn shows_unsent(&self, prompt: &str) -> bool {
        let letters = |text: &str| text.matches(is_text).collect::<String>();
        match &self.unsent {
            Unsent::Nothing => false,
            Unsent::Draft(draft) => letters(&self.text[draft.clone()]) == letters(prompt),
            Unsent::AtEnd => letters(&self.text).ends_with(&letters(prompt)),
        }
    }

    pub fn is_drawn(&self) -> bool {
        !self.text.trim().is_empty()
    }

    pub fn shows_dialog(&self) -> bool {
        self.menu || self.permission.is_some()
    }

    /// The bottom of the screen, where a menu and its question are.
    pub fn tail(&self) -> &str {
        last_rows(&self.text, MENU_ROWS)
    }
}

/// The end of `text` that holds `count` rows with words in them.
fn last_rows(text: &str, count: usize) -> &str {
    let (mut start, mut found) = (text.len(), 0);
    for row in text.split_inclusive('\n').rev() {
        if found == count {
            break;
        }
        start -= row.len();
        found += usize::from(row.contains(char::is_alphanumeric));
    }
    &text[start..]
}

/// Whether a character is more than a blank or a piece of a box.
pub fn is_text(letter: char) -> bool {
    !letter.is_whitespace() && !('\u{2500}'..='\u{259f}').contains(&letter)
}

/// Whether a draft is dim, but for one character on which a cursor may be drawn.
fn is_dim(screen: &dyn Screen, text: &str, draft: regex::Match) -> bool {
    let above = &text[..draft.start()];
    let column = above.rsplit('\n').next().unwrap_or_default().chars().count();
    let bright = screen.text_without_dim();
    let rows = bright.split('\n').skip(above.matches('\n').count());
    let rows = rows.take(draft.as_str().split('\n').count()).collect::<Vec<_>>().join("\n");
    let length = draft.as_str().chars().count();
    let bright = rows.chars().skip(column).take(length).filter(|&letter| is_text(letter)).count();
    bright == 0 || (bright == 1 && length > 3)
}

impl Driver {
    /// Output costs nothing until the deadline, and nothing at all while no rule could matter.
    pub(super) fn look_soon(&mut self) -> bool {
        if self.watches_screen() {
            self.wake_at(self.now + LOOK_INTERVAL);
        }
        false
    }

    fn watches_screen(&self) -> bool {
        !self.is_bare() && self.saved.readings.status != Some(Activity::Working)
    }

    pub(super) fn look(&mut self, screen: &dyn Screen) {
        if !self.watches_screen() {
            self.view = View::default();
            return;
        }
        let text = screen.text();
        if text == self.view.text {
            return;
        }
        if self.now >= self.times.screen_changed + STILL {
            self.times.screen_restless = self.now;
        }
        self.times.screen_changed = self.now;
        self.view = View::read(&self.signals.screen, screen, text);
    }

    pub(super) fn is_still(&mut self) -> bool {
        self.waited(self.times.screen_changed, STILL)
    }
}

impl Screen for Terminal {
    fn text(&self) -> String {
        self.text()
    }

    fn text_without_dim(&self) -> String {
        self.text_without_dim()
    }

    fn is_mid_line(&self) -> bool {
        self.is_mid_line()
    }

    fn status(&self) -> Option<ProgramStatus> {
        self.status().cloned()
    }

    fn title(&self) -> Option<&str> {
        Some(self.title())
    }
}
