//! Chooses the notes that a new session is told.

use crate::model::memory::{MemoryNote, NoteKind};

const HEADING: &str = "Notes on this repository from earlier work, which the user wrote or \
    approved. They may be out of date, and the task comes first. `agentmux agent recall QUERY` \
    finds more.";
const MOST_RELEVANT: usize = 8;
/// English takes about four bytes for a token, and code or other scripts about three.
const BYTES_PER_TOKEN: usize = 3;

/// Preferences hold whatever the task, so they have first call on half of the budget, and on
/// whatever the relevant notes leave of the rest.
pub fn briefing(
    relevant: &[MemoryNote],
    preferences: &[MemoryNote],
    budget: usize,
) -> Option<String> {
    let room = budget * BYTES_PER_TOKEN;
    let relevant = &relevant[..relevant.len().min(MOST_RELEVANT)];
    let is_preference = |note: &&MemoryNote| note.kind == NoteKind::Preference;
    let standing: Vec<_> = relevant.iter().filter(is_preference).chain(preferences).collect();
    let halfway = HEADING.len().midpoint(room);
    let (mut text, mut told) = (HEADING.to_owned(), Vec::new());
    for (notes, limit) in
        [(&standing, halfway), (&relevant.iter().collect(), room), (&standing, room)]
    {
        for note in notes {
            let line = format!("\n{}", note.line());
            if !told.contains(&note.id) && text.len() + line.len() <= limit.min(room) {
                text += &line;
                told.push(note.id);
            }
        }
    }
    (!told.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::NoteId;

    fn notes(kind: NoteKind, ids: std::ops::Range<u32>) -> Vec<MemoryNote> {
        let note = |id| MemoryNote {
            id: NoteId(id),
            kind,
            text: format!("#{id}# {}", "x".repeat(100)),
            session: None,
            commit: None,
            time: jiff::Timestamp::UNIX_EPOCH,
            pending: false,
            repository: Default::default(),
            repository_identity: None,
        };
        ids.map(note).collect()
    }

    #[test]
    fn neither_kind_crowds_out_the_other_and_the_budget_holds() {
        let (relevant, standing) =
            (notes(NoteKind::Decision, 0..30), notes(NoteKind::Preference, 30..60));
        for budget in [200, 300, 600] {
            let text = briefing(&relevant, &standing, budget).unwrap();
            assert!(text.len() <= budget * BYTES_PER_TOKEN, "{text}");
            assert!(
                text.contains("#0#") && text.contains("#30#") && !text.contains("#8#"),
                "{text}"
            );
        }
        assert_eq!(briefing(&relevant, &standing, 0), None);
    }
}
