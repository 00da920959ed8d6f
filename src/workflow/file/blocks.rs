//! Reads the parts of a workflow, and checks how they fit together.

use std::path::{Component, Path};

use clap::ValueEnum;
use serde_json::{Map, json};

use super::reader::{Fields, Reader, items};
use super::yaml::{Node, Value};
use crate::error::Result;
use crate::workflow::{
    Agent, Block, Budget, Budgets, Finalize, Gate, Integrate, Join, Page, Step, Work, Workflow,
};

const MAX_STEPS: usize = 200;
const MAX_ID_CHARS: usize = 60;
const GATES: &[&str] = &["verdict", "commit", "artifact", "tests", "command", "approval"];
/// The keys of an agent that are a profile's too, and hold text.
const PROFILE_TEXTS: [&str; 3] = ["model", "effort", "instructions"];

impl Reader<'_> {
    pub fn workflow(
        &mut self,
        root: &Node,
        check_agent: &mut dyn FnMut(&str, &Agent) -> Result<()>,
    ) -> Workflow {
        let fields = self.fields(root, "workflow");
        if let Some(version) = self.required(&fields, "version") {
            self.choice(version, "version", &["1"]);
        }
        let mut workflow = Workflow {
            name: self.required_text(&fields, "name").unwrap_or_default(),
            description: self.optional_text(&fields, "description").unwrap_or_default(),
            budgets: self.budgets(&fields),
            finalize: fields.get("finalize").and_then(|node| self.finalize(node)),
            ..Workflow::default()
        };
        for (name, node) in fields.get("agents").map(|node| self.entries(node)).unwrap_or_default()
        {
            self.agents.insert(name.value.clone());
            let agent = self.agent(node);
            if let Err(error) = check_agent(&name.value, &agent) {
                self.mistake(name.defined, error.with_hints("; "));
            }
            workflow.agents.insert(name.value.clone(), agent);
        }
        workflow.blocks = self.sequence(&fields, "workflow");
        if self.steps.len() > MAX_STEPS {
            self.mistake(fields.place, format!("a workflow can have at most {MAX_STEPS} steps"));
        }
        workflow
    }

    fn budgets(&mut self, holder: &Fields<'_>) -> Budgets {
        let Some(node) = holder.get("budgets") else { return Budgets::new() };
        let fields = self.fields(node, "budgets");
        let read = |budget: &Budget| {
            Some((*budget, self.positive(fields.get(budget.as_str())?, budget.as_str())?))
        };
        Budget::value_variants().iter().filter_map(read).collect()
    }

    fn finalize(&mut self, node: &Node) -> Option<Finalize> {
        let fields = self.fields(node, "finalize");
        let [push, open_pr] =
            ["push", "open_pr"].map(|key| fields.get(key).map(|node| self.flag(node)));
        if push == Some(false) && open_pr == Some(true) {
            self.mistake(fields.place, "a pull request needs its branch pushed: set `push: true`");
        }
        let finalize = Finalize {
            open_pr: open_pr == Some(true),
            pr_base: self.optional_text(&fields, "pr_base"),
        };
        (push == Some(true) || finalize.open_pr).then_some(finalize)
    }

    fn agent(&mut self, node: &Node) -> Agent {
        let fields = self.fields(node, "agent");
        let (base, mut keys) = (self.optional_text(&fields, "base"), Map::new());
        for key in PROFILE_TEXTS {
            keys.extend(self.optional_text(&fields, key).map(|text| (key.to_owned(), json!(text))));
        }
        if fields.get("skills").is_some() {
            keys.insert("skills".to_owned(), json!(self.texts(&fields, "skills")));
        }
        if let Some(node) = fields.get("mcp_servers") {
            let servers = self
                .entries(node)
                .iter()
                .map(|(name, node)| (name.value.clone(), self.server(node)));
            keys.insert("mcp_servers".to_owned(), servers.collect::<Map<_, _>>().into());
        }
        let Some(command) = fields.get("command") else { return Agent::Harness { base, keys } };
        if let Some(key) = base.map(|_| "base").or(keys.keys().next().map(String::as_str)) {
            self.mistake(
                fields.place,
                format!("an agent with a `command` is no harness, so it cannot have `{key}`"),
            );
        }
        if !matches!(&command.value, Value::List(words) if !words.is_empty()) {
            self.mistake(
                command.defined,
                "expected a program and its arguments, as in [sh, agent.sh]",
            );
        }
        Agent::Program(self.texts(&fields, "command"))
    }

    fn server(&mut self, node: &Node) -> serde_json::Value {
        let fields = self.fields(node, "MCP server");
        let variables = fields.get("env").map(|node| self.entries(node)).unwrap_or_default();
        let env: Map<_, _> = (variables.iter())
            .filter_map(|(name, node)| Some((name.value.clone(), json!(self.scalar(node)?))))
            .collect();
        let command = self.required_text(&fields, "command").unwrap_or_default();
        json!({ "command": command, "args": self.texts(&fields, "args"), "env": env })
    }

    fn texts(&mut self, fields: &Fields<'_>, key: &str) -> Vec<String> {
        items(fields.get(key)).iter().filter_map(|item| self.scalar(item)).collect()
    }

    fn listed<'n>(&mut self, fields: &Fields<'n>, key: &str) -> &'n [Node] {
        let list = self.required(fields, key);
        if let Some(list) = list.filter(|_| items(list).is_empty()) {
            self.mistake(list.defined, format!("`{key}` needs at least one step"));
        }
        items(list)
    }

    fn sequence(&mut self, fields: &Fields<'_>, key: &str) -> Vec<Block> {
        self.listed(fields, key).iter().filter_map(|node| self.block(node)).collect()
    }

    fn block(&mut self, node: &Node) -> Option<Block> {
        let Value::Map(entries) = &node.value else {
            self.mistake(node.defined, "expected a `step`, a `loop` or a `parallel` block");
            return None;
        };
        let kinds = ["loop", "parallel", "orchestrate"];
        let Some((kind, inner)) =
            entries.iter().find(|(key, _)| kinds.contains(&key.value.as_str()))
        else {
            return self.step(node).map(Block::Step);
        };
        for (stray, _) in entries.iter().filter(|(key, _)| key.value != kind.value) {
            self.mistake(
                stray.defined,
                format!(
                    "`{}` cannot stand beside `{}`; indent it to put it inside",
                    stray.value, kind.value
                ),
            );
        }
        match kind.value.as_str() {
            "loop" => self.repetition(inner),
            "parallel" => Some(self.parallel(inner)),
            _ => {
                let advice = "`orchestrate` hands control flow to a model, which agentmux does not do; use `parallel` or `loop`";
                self.mistake(kind.defined, advice);
                None
            }
        }
    }

    fn repetition(&mut self, node: &Node) -> Option<Block> {
        let fields = self.fields(node, "loop");
        let max = self.required(&fields, "max").and_then(|node| self.positive(node, "max"));
        let body = self.sequence(&fields, "body");
        let condition = self.required(&fields, "until")?;
        let condition = self.fields(condition, "until");
        if let Some(verdict) = condition.get("verdict") {
            self.choice(verdict, "verdict to end a loop", &["done"]);
        }
        let until = self.required_text(&condition, "step")?;
        let place = condition.get("step")?.defined;
        match find_step(&body, &until) {
            None => self.mistake(
                place,
                format!("`until` names `{until}`, which is not a step in this loop's body"),
            ),
            Some(step) if step.gate != Some(Gate::Verdict) => {
                self.mistake(place, format!("`until` reads the verdict of `{until}`, so that step needs an agent and the verdict gate"));
            }
            Some(_) => {}
        }
        Some(Block::Loop { max: max.unwrap_or(1), until, body })
    }

    fn parallel(&mut self, node: &Node) -> Block {
        let fields = self.fields(node, "parallel block");
        let mut branches = Vec::new();
        for branch in self.listed(&fields, "steps") {
            if items(Some(branch)).is_empty() {
                self.mistake(branch.defined, "a branch needs at least one step");
            }
            branches.push(items(Some(branch)).iter().filter_map(|node| self.block(node)).collect());
        }
        let limit =
            fields.get("max_concurrent").and_then(|node| self.positive(node, "max_concurrent"));
        Block::Parallel {
            join: fields.get("join").and_then(|node| self.word(node, "join")).unwrap_or(Join::All),
            integrate: (fields
                .get("integrate")
                .and_then(|node| self.word(node, "way to integrate")))
            .unwrap_or(Integrate::Merge),
            max_concurrent: limit.unwrap_or(branches.len() as u64),
            branches,
        }
    }

    fn step(&mut self, node: &Node) -> Option<Step> {
        let fields = self.fields(node, "step");
        let work = self.work(&fields);
        let has_agent = matches!(work, Work::Agent { .. });
        let gate = match fields.get("gate") {
            Some(node) => self.gate(node, &work),
            None => has_agent.then_some(Gate::Verdict),
        };
        let keys = ["step", "agent", "goal", "run", "browse", "gate"];
        if work == Work::Nothing
            && fields.get("gate").is_none()
            && !keys.iter().any(|key| fields.was_misspelt(key))
        {
            self.mistake(
                fields.place,
                "this step needs an `agent`, a `run`, a `browse` or a `gate`",
            );
        }
        let comms = items(fields.get("comms"))
            .iter()
            .filter_map(|node| self.word(node, "kind of comms"))
            .collect();
        let budgets = self.budgets(&fields);
        Some(Step { id: self.id(&fields)?, work, gate, budgets, comms })
    }

    /// An id is also the name of a folder, on file systems that ignore case too.
    fn id(&mut self, fields: &Fields<'_>) -> Option<String> {
        let id = self.required_text(fields, "step")?;
        let place = fields.get("step")?.referenced;
        let allowed = |letter: char| letter.is_alphanumeric() || " -_".contains(letter);
        if !id.chars().all(allowed) || id.chars().count() > MAX_ID_CHARS {
            self.mistake(
                place,
                format!("a step's id is up to {MAX_ID_CHARS} letters, digits, spaces, '-' and '_'"),
            );
        }
        if let Some(line) = self.steps.insert(id.to_lowercase(), place.line()) {
            self.mistake(place, format!("the step id `{id}` is already used on line {line}"));
        }
        Some(id)
    }

    fn work(&mut self, fields: &Fields<'_>) -> Work {
        let mut kinds =
            ["agent", "run", "browse"].into_iter().filter_map(|key| Some((key, fields.get(key)?)));
        let (first, second) = (kinds.next(), kinds.next());
        if let (Some((first, _)), Some((second, node))) = (first, second) {
            self.mistake(node.defined, format!("a step cannot have both `{first}` and `{second}`"));
        }
        match first {
            Some(("run", node)) => Work::Run(self.text(node).unwrap_or_default()),
            Some(("browse", node)) => self.browse(node),
            None if fields.get("goal").is_none() => Work::Nothing,
            _ => {
                let agent = self.required_text(fields, "agent").unwrap_or_default();
                if let Some((_, node)) =
                    first.filter(|_| !agent.is_empty() && !self.agents.contains(&agent))
                {
                    let defined = self.agents.clone();
                    self.unknown(
                        node.defined,
                        "agent",
                        &agent,
                        &defined.iter().map(String::as_str).collect::<Vec<_>>(),
                    );
                }
                Work::Agent { agent, goal: self.required_text(fields, "goal").unwrap_or_default() }
            }
        }
    }

    fn browse(&mut self, node: &Node) -> Work {
        let fields = self.fields(node, "browse");
        let url = self.required_text(&fields, "url");
        if let (Some(url), Some(node)) = (&url, fields.get("url"))
            && Page::parse(url).is_none()
        {
            self.mistake(node.defined, "only the session's dev server can be browsed: use a path such as /login, or http://localhost:$PORT/login");
        }
        Work::Browse { url: url.unwrap_or_default(), expect: self.texts(&fields, "expect") }
    }

    fn gate(&mut self, node: &Node, work: &Work) -> Option<Gate> {
        // `gate: tests` is short for `gate: { type: tests }`.
        let empty = Node::new(Value::Null, node.referenced, node.defined);
        let is_short = matches!(node.value, Value::Text(_));
        let fields = self.fields(if is_short { &empty } else { node }, "gate");
        let kind = if is_short { node } else { self.required(&fields, "type")? };
        let name = self.choice(kind, "gate", GATES)?;
        for (key, owner) in [("path", "artifact"), ("run", "command"), ("require", "approval")] {
            if let Some(node) = fields.get(key).filter(|_| name != owner) {
                self.mistake(node.defined, format!("only the {owner} gate has `{key}`"));
            }
        }
        let gate = match name.as_str() {
            "verdict" => Gate::Verdict,
            "commit" => Gate::Commit,
            "artifact" => Gate::Artifact(self.artifact_path(&fields)?),
            "tests" => Gate::Tests,
            "command" => Gate::Command(self.required_text(&fields, "run")?),
            _ => {
                let required = items(fields.get("require")).iter();
                Gate::Approval {
                    tests: required
                        .filter_map(|node| self.choice(node, "requirement", &["tests"]))
                        .count()
                        > 0,
                }
            }
        };
        match (&gate, work) {
            (Gate::Verdict, Work::Run(_) | Work::Browse { .. } | Work::Nothing) => {
                self.mistake(kind.defined, "only a step with an agent can give a verdict");
            }
            (Gate::Commit | Gate::Artifact(_), Work::Nothing) => {
                self.mistake(
                    kind.defined,
                    format!("a step with no agent and no command can never pass the {name} gate"),
                );
            }
            _ => {}
        }
        Some(gate)
    }

    fn artifact_path(&mut self, fields: &Fields<'_>) -> Option<String> {
        let path = self.required_text(fields, "path")?;
        let parts: Vec<_> =
            Path::new(&path).components().filter(|part| *part != Component::CurDir).collect();
        if parts.is_empty()
            || !parts.iter().all(|part| matches!(part, Component::Normal(name) if *name != ".git"))
        {
            self.mistake(
                fields.get("path")?.defined,
                "the path must name a file inside the workspace, without `..` or a leading `/`",
            );
        }
        Some(parts.iter().collect::<std::path::PathBuf>().display().to_string())
    }
}

fn find_step<'a>(blocks: &'a [Block], id: &str) -> Option<&'a Step> {
    blocks.iter().find_map(|block| match block {
        Block::Step(step) => Some(step).filter(|step| step.id == id),
        Block::Loop { body, .. } => find_step(body, id),
        Block::Parallel { branches, .. } => {
            branches.iter().find_map(|branch| find_step(branch, id))
        }
    })
}
