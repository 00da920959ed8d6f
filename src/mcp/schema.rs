//! Turns a command's arguments into a JSON schema, and JSON that follows it back into arguments.

use std::any::TypeId;

use clap::{Arg, ArgAction, Command, FromArgMatches};
use serde_json::{Map, Value, json};

use super::Tool;
use crate::error::{Error, Result};

/// Whether an argument takes any text at all.
pub fn is_text(argument: &Arg) -> bool {
    is::<String>(argument) && argument.get_possible_values().is_empty()
}

fn is<T: 'static>(argument: &Arg) -> bool {
    argument.get_value_parser().type_id() == TypeId::of::<T>()
}

fn is_flag(argument: &Arg) -> bool {
    matches!(argument.get_action(), ArgAction::SetTrue)
}

/// The JSON type of an argument's value.
fn kind(argument: &Arg) -> &'static str {
    if is_flag(argument) {
        "boolean"
    } else if [is::<usize>, is::<u16>, is::<u32>, is::<u64>].iter().any(|is| is(argument)) {
        "integer"
    } else {
        "string"
    }
}

pub fn of(command: &Command) -> Map<String, Value> {
    let property = |argument: &Arg| {
        let mut schema = json!({ "type": kind(argument) });
        if kind(argument) == "integer" {
            schema["minimum"] = 0.into();
        }
        let choices = argument.get_possible_values();
        if !choices.is_empty() && !is_flag(argument) {
            schema["enum"] = choices.iter().map(|choice| choice.get_name()).collect();
        }
        if let Some(help) = argument.get_help() {
            schema["description"] = help.to_string().into();
        }
        (argument.get_id().to_string(), schema)
    };
    let required = command.get_arguments().filter(|argument| argument.is_required_set());
    Map::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), Value::Object(command.get_arguments().map(property).collect())),
        ("required".to_owned(), required.map(|argument| argument.get_id().as_str()).collect()),
        ("additionalProperties".to_owned(), false.into()),
    ])
}

/// Reads a call's arguments. Each value stays one value, whatever it starts with.
pub fn parse(command: &Command, mut given: Map<String, Value>) -> Result<Tool> {
    let (mut options, mut positionals) = (Vec::new(), Vec::new());
    for argument in command.get_arguments() {
        let name = argument.get_id().as_str();
        let text = match (kind(argument), given.remove(name).unwrap_or_default()) {
            (_, Value::Null) if argument.is_required_set() => {
                return Err(Error::usage(format!("the argument `{name}` is missing")));
            }
            (_, Value::Null) | ("boolean", Value::Bool(false)) => continue,
            ("boolean", Value::Bool(true)) => {
                options.extend(argument.get_long().map(|long| format!("--{long}")));
                continue;
            }
            // To JSON Schema, 2.0 is an integer.
            ("integer", Value::Number(number)) => number.to_string().trim_end_matches(".0").into(),
            ("integer" | "string", Value::String(text)) => text,
            (kind, _) => {
                return Err(Error::usage(format!("the argument `{name}` must be of type {kind}")));
            }
        };
        match argument.get_long() {
            Some(long) => options.push(format!("--{long}={text}")),
            None => positionals.push(text),
        }
    }
    if let Some(unknown) = given.keys().next() {
        let known: Vec<_> = command.get_arguments().map(|known| known.get_id().as_str()).collect();
        let unknown = crate::model::text::headline(unknown, 60);
        return Err(Error::usage(format!("there is no argument `{unknown}`"))
            .hint(format!("the arguments are: {}", known.join(", "))));
    }
    let words = [vec![command.get_name().to_owned()], options, vec!["--".to_owned()], positionals];
    let parser = Command::new("agent").no_binary_name(true).subcommand(command);
    let matches = parser.try_get_matches_from(words.concat());
    matches.and_then(|matches| Tool::from_arg_matches(&matches)).map_err(|mistake| {
        let mistake = mistake.to_string();
        let cause = mistake.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        Error::usage(cause.split_whitespace().collect::<Vec<_>>().join(" "))
    })
}
