//! Teaching: the lessons, their sandbox, and the sample tables.

pub mod demo;
pub mod glossary;
pub mod lesson;
mod listing;
pub mod play;
pub mod sandbox;
pub mod sandbox_writer;
mod step_context;
mod steps;
pub mod stream_copy;
