//! A recording, written in other tools' formats.
