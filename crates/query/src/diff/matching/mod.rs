//! Matches the equal rows of two versions, in three stages: [`in_place`], [`ordered`], then [`unordered`].

mod buffer;
mod counter;
pub mod in_place;
pub mod ordered;
pub mod unordered;
