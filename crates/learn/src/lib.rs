//! Teaching: the lessons, the console and the race in their sandbox, and the sample tables.

pub mod console;
pub mod demo;
pub mod figures;
pub mod glossary;
pub mod lesson;
pub mod race;
pub mod sandbox;
pub mod sandbox_writer;
