//! Divides vectors into clusters by halving the worst one again and again. Nothing in it is random.

use std::collections::BinaryHeap;

pub const DIMENSIONS: usize = 8;
pub type Vector = [f32; DIMENSIONS];
type Point = [f64; DIMENSIONS];

/// The aims, as shares of the sum of all vectors' lengths: for the members' distances from their clusters' means, and
/// for the distances from there to the chosen members, times their weights.
const SCATTER: f64 = 0.05;
const MISS: f64 = 0.005;
/// No cluster should hold more, or one launch's chance time would decide a prediction.
const LARGEST: f64 = 0.1;
/// Distances below this share of a vector's length come from rounding.
const ROUNDING: f64 = 1e-5;
const REFINEMENTS: usize = 3;

pub struct Cluster {
    /// Rising.
    pub members: Vec<usize>,
    /// The one nearest the mean.
    pub chosen: usize,
    mean: Point,
    size: f64,
    scatter: f64,
    miss: f64,
}

/// Begins with the given groups, none of them empty. It also says whether it stopped at `most`, short of its aims.
pub fn divide<'a>(groups: Vec<Vec<usize>>, vector: impl Fn(usize) -> &'a Vector, most: usize) -> (Vec<Cluster>, bool) {
    let point = &|at| vector(at).map(f64::from);
    let mut clusters = Vec::from_iter(groups.into_iter().map(|members| Cluster::new(members, point)));
    let total = |of: fn(&Cluster) -> f64| clusters.iter().map(of).sum::<f64>();
    let (size, mut scatter, mut miss) = (total(|it| it.size), total(|it| it.scatter), total(|it| it.miss));
    let fits = |scatter: f64, miss: f64| scatter <= size * SCATTER && miss <= size * MISS;
    split_while(
        &mut clusters,
        most,
        |cluster| cluster.scatter / SCATTER + cluster.miss / MISS,
        |worst| {
            (!fits(scatter, miss)).then(|| worst.halves(point)).inspect(|[a, b]| {
                (scatter, miss) =
                    (scatter - worst.scatter + a.scatter + b.scatter, miss - worst.miss + a.miss + b.miss);
            })
        },
    );
    let is_limited = !fits(scatter, miss);
    split_while(&mut clusters, most, |it| it.size, |it| (it.size > size * LARGEST).then(|| it.halves(point)));
    (clusters, is_limited)
}

/// Offers `split` the cluster of the highest rank, until it declines.
fn split_while(
    clusters: &mut Vec<Cluster>,
    most: usize,
    rank: impl Fn(&Cluster) -> f64,
    mut split: impl FnMut(&Cluster) -> Option<[Cluster; 2]>,
) {
    // The bits of numbers that are not negative are in their order.
    let entry = |at: usize, cluster: &Cluster| (cluster.members.len() > 1).then(|| (rank(cluster).to_bits(), at));
    let mut queue = BinaryHeap::from_iter(clusters.iter().enumerate().filter_map(|(at, cluster)| entry(at, cluster)));
    while let Some((_, at)) = queue.pop().filter(|_| clusters.len() < most) {
        let Some([first, second]) = split(&clusters[at]) else { return };
        queue.extend([entry(at, &first), entry(clusters.len(), &second)].into_iter().flatten());
        clusters[at] = first;
        clusters.push(second);
    }
}

impl Cluster {
    fn new(members: Vec<usize>, point: &impl Fn(usize) -> Point) -> Self {
        let mean = mean(&members, point);
        let distances = Vec::from_iter(members.iter().map(|&at| distance(&point(at), &mean)));
        let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
        // Of equals the middle one, since the first may find cold caches.
        let equal = least + length(&mean) * ROUNDING;
        let nearest = Vec::from_iter(members.iter().zip(&distances).filter(|&(_, &distance)| distance <= equal));
        Self {
            chosen: *nearest[nearest.len() / 2].0,
            mean,
            size: members.iter().map(|&at| length(&point(at))).sum(),
            scatter: distances.iter().sum(),
            miss: least * members.len() as f64,
            members,
        }
    }

    /// By their vectors, or if those are alike, into the earlier and the later. It has at least two members.
    fn halves(&self, point: &impl Fn(usize) -> Point) -> [Self; 2] {
        let by_vector = (self.scatter > self.size * ROUNDING).then(|| self.two_means(point)).flatten();
        let (earlier, later) = self.members.split_at(self.members.len() / 2);
        by_vector.unwrap_or_else(|| [earlier.into(), later.into()]).map(|members| Self::new(members, point))
    }

    /// Lloyd's method, from a cut across the axis along which the members differ most.
    fn two_means(&self, point: &impl Fn(usize) -> Point) -> Option<[Vec<usize>; 2]> {
        let cut = |is_first: &dyn Fn(Point) -> bool| {
            let (first, second): (Vec<_>, Vec<_>) = self.members.iter().partition(|&&at| is_first(point(at)));
            (!first.is_empty() && !second.is_empty()).then_some([first, second])
        };
        let variances = mean(&self.members, &|at| {
            let point = point(at);
            std::array::from_fn(|axis| (point[axis] - self.mean[axis]).powi(2))
        });
        let axis = (0..DIMENSIONS).max_by(|&a, &b| variances[a].total_cmp(&variances[b]))?;
        let mut halves = cut(&|point| point[axis] <= self.mean[axis])?;
        for _ in 0..REFINEMENTS {
            let [first, second] = halves.each_ref().map(|half| mean(half, point));
            match cut(&|point| distance(&point, &first) <= distance(&point, &second)) {
                Some(better) if better != halves => halves = better,
                _ => break,
            }
        }
        Some(halves)
    }
}

fn mean(members: &[usize], point: &impl Fn(usize) -> Point) -> Point {
    let mut sum = [0.0; DIMENSIONS];
    members.iter().for_each(|&at| sum.iter_mut().zip(point(at)).for_each(|(sum, value)| *sum += value));
    sum.map(|sum| sum / members.len() as f64)
}

fn distance(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

fn length(point: &Point) -> f64 {
    distance(point, &[0.0; DIMENSIONS])
}
