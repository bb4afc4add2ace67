//! Teaching: the lessons, and the console and the race in their sandbox.

pub mod console;
pub mod figures;
pub mod glossary;
pub mod lesson;
pub mod race;
pub mod sandbox;
mod sandbox_writer;
