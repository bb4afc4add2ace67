//! Matches the equal rows of two versions, in three stages: [`in_place`], [`ordered`], then [`unordered`].

mod buffer;
pub mod in_place;
pub mod ordered;
mod tally;
pub mod unordered;
