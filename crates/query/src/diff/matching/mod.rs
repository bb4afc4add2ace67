//! The stages in which equal rows of two versions cancel: [`in_place`], [`ordered`], then [`unordered`].

mod buffer;
pub mod in_place;
pub mod ordered;
mod tally;
pub mod unordered;
