//! Which waits tell the program that a piece of work has ended.

/// Handles up to this one name a default stream, which may be the thread's own.
const LAST_DEFAULT_STREAM: u64 = 2;
const MAX_FOLLOWERS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    handle: u64,
    context: usize,
    /// Of a default stream.
    thread: Option<usize>,
}

/// What a program can wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    Context(usize),
    Stream(Stream),
    Event(u64),
}

/// Whether the work has ended once a point is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ended {
    /// The program cannot count on it.
    Unknown,
    /// A default stream orders others or not, by how they were made.
    Perhaps,
    Surely,
}

/// What lies behind one piece of work.
pub struct Wake {
    stream: Stream,
    followers: Vec<(Point, Ended)>,
}

impl Stream {
    pub fn new(handle: u64, context: usize, thread: usize) -> Self {
        Self { handle, context, thread: (handle <= LAST_DEFAULT_STREAM).then_some(thread) }
    }

    /// Any other stream can be named from any context.
    fn is(self, other: Self) -> bool {
        self == other || (self.thread.is_none() && self.handle == other.handle)
    }
}

impl Wake {
    pub fn new(stream: Stream) -> Self {
        Self { stream, followers: Vec::new() }
    }

    pub fn at(&self, point: Point) -> Ended {
        let own = match point {
            Point::Context(context) if context == self.stream.context => Ended::Surely,
            Point::Stream(stream) if stream.is(self.stream) => Ended::Surely,
            Point::Stream(Stream { context, thread, .. })
                if context == self.stream.context && thread.or(self.stream.thread).is_some() =>
            {
                Ended::Perhaps
            }
            _ => Ended::Unknown,
        };
        let is_reached = |follower: Point| match (follower, point) {
            (Point::Stream(follower), Point::Stream(stream)) => follower.is(stream),
            (Point::Stream(follower), Point::Context(context)) => follower.context == context,
            _ => follower == point,
        };
        self.followers.iter().filter(|(it, _)| is_reached(*it)).map(|&(_, ended)| ended).fold(own, Ord::max)
    }

    /// An event is recorded in a stream, or a stream waits for an event. False if there is no room to remember that.
    pub fn follow(&mut self, later: Point, earlier: Point) -> bool {
        if let Point::Event(_) = later {
            self.followers.retain(|&(known, _)| known != later);
        }
        let ended = self.at(earlier);
        if ended > self.at(later) {
            self.followers.push((later, ended));
        }
        self.followers.len() <= MAX_FOLLOWERS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_passes_through_events_and_perhaps_through_a_default_stream() {
        use Ended::*;
        let stream = |handle| Point::Stream(Stream::new(handle, 1, 0));
        let ([default, own, other, third], event) = ([0, 10, 11, 12].map(stream), Point::Event(7));
        let mut wake = Wake::new(Stream::new(10, 1, 0));
        let points = [own, other, default, event, Point::Context(1), Point::Context(2)];
        assert_eq!(points.map(|it| wake.at(it)), [Surely, Unknown, Perhaps, Unknown, Surely, Unknown]);
        assert!(wake.follow(event, own) && wake.follow(other, event));
        assert_eq!([event, other, third].map(|it| wake.at(it)), [Surely, Surely, Unknown]);
        assert!(wake.follow(event, default) && wake.follow(third, event));
        assert_eq!([event, other, third].map(|it| wake.at(it)), [Perhaps, Surely, Perhaps]);
        assert!(wake.follow(event, stream(13)) && wake.at(event) == Unknown);
        assert!(!(0..20).all(|event| wake.follow(Point::Event(event), own)));
    }
}
