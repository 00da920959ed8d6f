//! Prints the table, with each miss shown as a miss.

use std::time::Instant;

use crate::peer::Peer;

/// A figure for each of [`Peer::ALL`] that was measured.
pub type Figures = [Option<f64>; 4];

pub enum Target {
    /// Twice the faster peer, or 85% of the bare PTY if that is less.
    Throughput,
    /// At most this many times tmux's figure.
    TimesTmux(f64),
    /// At most this many times the figure in the first column.
    TimesBare(f64),
    AtMost(f64),
    None,
}

pub fn heading() {
    println!("| measure | bare | tmux | zellij | agentmux | target | |");
    println!("| --- | ---: | ---: | ---: | ---: | --- | --- |");
}

/// Measures several things at once for each of `peers`.
pub fn compare<const COUNT: usize>(
    peers: &[Peer],
    mut measure: impl FnMut(Peer) -> [f64; COUNT],
) -> [Figures; COUNT] {
    let only = std::env::var("PEERS").ok();
    let is_wanted = |peer: Peer| {
        only.as_ref().is_none_or(|only| only.split(',').any(|name| name == peer.program()))
    };
    let results =
        Peer::ALL.map(|peer| (peers.contains(&peer) && is_wanted(peer)).then(|| measure(peer)));
    std::array::from_fn(|index| results.map(|result| result.map(|figures| figures[index])))
}

pub fn row(name: &str, figures: Figures, target: Target) {
    let [bare, tmux, zellij, ours] = figures.map(|figure| figure.unwrap_or(f64::NAN));
    let (goal, met) = match target {
        Target::Throughput => {
            let least = (2.0 * tmux.max(zellij)).min(0.85 * bare);
            (format!("≥ {}", number(least)), ours >= least)
        }
        Target::TimesTmux(most) => {
            (format!("≤ {most}x tmux; is {:.2}x", ours / tmux), ours <= most * tmux)
        }
        Target::TimesBare(most) => {
            (format!("≤ {most}x bare; is {:.2}x", ours / bare), ours <= most * bare)
        }
        Target::AtMost(most) => (format!("≤ {most}"), ours <= most),
        Target::None => (String::new(), true),
    };
    let verdict = match target {
        Target::None => "",
        _ if met => "met",
        _ => "**miss**",
    };
    let cells = figures.map(|figure| figure.map(number).unwrap_or_default()).join(" | ");
    println!("| {name} | {cells} | {goal} | {verdict} |");
}

fn number(figure: f64) -> String {
    format!("{figure:.*}", if figure < 1.0 { 2 } else { usize::from(figure < 100.0) })
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn percentile(percent: usize, samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * percent / 100]
}

pub fn median(runs: usize, sample: impl FnMut(usize) -> f64) -> f64 {
    percentile(50, (0..runs).map(sample))
}
