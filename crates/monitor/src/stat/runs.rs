//! The mean and spread of repeated runs.

use super::{Accuracy, Figure, Note, Spread, Tally, Unit};

/// `None` if there are no runs.
pub fn average(runs: &[Tally]) -> Option<Tally> {
    let (elapsed, elapsed_spread) = summary(runs.iter().map(|run| run.elapsed_ns as f64).collect())?;
    let (mut alike, mut notes) = (Vec::<Vec<&Figure>>::new(), Vec::<Note>::new());
    for run in runs {
        // A run can lack a figure, and can have one twice.
        let mut used = Vec::new();
        for figure in &run.events {
            let is_same = |known: &Figure| (&known.name, &known.device) == (&figure.name, &figure.device);
            let known = (0..alike.len()).find(|index| !used.contains(index) && is_same(alike[*index][0]));
            let index = known.unwrap_or(alike.len());
            alike.resize(alike.len().max(index + 1), Vec::new());
            alike[index].push(figure);
            used.push(index);
        }
        notes.extend(run.notes.iter().filter(|note| !notes.contains(*note)).cloned().collect::<Vec<_>>());
    }
    notes.retain(|note| note.kind != "no_clients" || runs.iter().all(|run| run.notes.contains(note)));
    let (elapsed_ns, events) =
        (elapsed.round() as u64, alike.iter().map(|figures| mean(figures, runs.len())).collect());
    Some(Tally { schema: 1, time_ns: elapsed_ns, elapsed_ns, elapsed_spread, runs: runs.len(), events, notes })
}

fn mean(figures: &[&Figure], runs: usize) -> Figure {
    let mut values: Vec<_> = figures.iter().filter_map(|figure| figure.value).collect();
    // Of a run in which nothing was seen, 0 is the lower bound.
    if !values.is_empty() && figures.iter().all(|figure| figure.accuracy == Accuracy::LowerBound) {
        values.resize(runs, 0.0);
    }
    let (value, spread) = summary(values).unzip();
    let running = summary(figures.iter().filter_map(|figure| figure.running_percent).collect());
    let accuracy = figures.iter().map(|figure| figure.accuracy).max().unwrap_or_default();
    let rounded = figures[0].clone().with(value, running.map_or(0.0, |(percent, _)| percent / 100.0), accuracy);
    // Half an event a run is not none.
    let value = if rounded.unit == Unit::Count { value } else { rounded.value };
    Figure { value, spread: spread.flatten(), ..rounded }
}

fn summary(values: Vec<f64>) -> Option<(f64, Option<Spread>)> {
    let (runs, count) = (values.len(), values.len() as f64);
    let (min, max) = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((mean, (runs > 1).then(|| Spread { runs, stddev: (squares / (count - 1.0)).sqrt(), min, max })))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(elapsed_ns: u64, values: &[(&str, Option<f64>)]) -> Tally {
        let figure = |&(name, value): &(&str, _)| Figure { name: name.into(), value, ..Figure::default() };
        let events = values.iter().map(figure).collect();
        Tally { schema: 1, time_ns: 0, elapsed_ns, elapsed_spread: None, runs: 1, events, notes: Vec::new() }
    }

    #[test]
    fn the_mean_of_lower_bounds_is_over_all_runs() {
        let mut runs = [run(1, &[("a", Some(100.0))]), run(1, &[]), run(1, &[]), run(1, &[])];
        runs[0].events[0].accuracy = Accuracy::LowerBound;
        assert_eq!(average(&runs).unwrap().events[0].value, Some(25.0));
    }

    #[test]
    fn a_run_without_a_figure_is_left_out_of_its_mean() {
        let runs = [
            run(10, &[("a", Some(1.0)), ("a", Some(7.0))]),
            run(20, &[("b", Some(5.0)), ("a", None), ("a", Some(7.0))]),
            run(30, &[("a", Some(2.0)), ("a", Some(7.0))]),
        ];
        let all = average(&runs).unwrap();
        assert_eq!(
            (all.elapsed_ns, all.elapsed_spread),
            (20, Some(Spread { runs: 3, stddev: 10.0, min: 10.0, max: 30.0 }))
        );
        let found: Vec<_> = all.events.iter().map(|figure| (figure.value, figure.spread.map(|s| s.stddev))).collect();
        assert_eq!(found, [(Some(1.5), Some(0.5f64.sqrt())), (Some(7.0), Some(0.0)), (Some(5.0), None)]);
    }
}
