//! Teaching: what the log's actions mean, the lessons, and the sample tables.

pub mod code;
pub mod demo;
pub mod explain;
pub mod glossary;
mod lab;
pub mod lesson;
pub mod play;
pub mod relay;
pub mod sandbox;
pub mod scribe;
mod steps;
pub mod story;
pub mod vectors;
