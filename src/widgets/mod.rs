//! The small parts that every view is made of.

pub mod axis;
mod bidi;
pub mod charts;
pub mod clock;
mod controls;
pub mod entry;
pub mod facts;
pub mod focus;
mod ink;
pub mod json;
mod list;
pub mod old_sql;
pub mod table;
pub mod theme;
mod waiting;

pub use controls::{
    CONTROL_HEIGHT, callout, card, chip, choice, code_block, command_button, empty, entered, entry_field, field,
    filled_button, focus_all, fold, guarded_button, labelled, link, on_the_left, on_the_right, padded, pill,
    rest_of_row, row, row_from_right, secret_field, version_link, wrapped_row,
};
pub use facts::fact;
pub use ink::{Ink, body, dim, headline, ink, section, sort_arrow};
pub use list::{List, RowArea, Scroll, cells, hotspot, list_row, row_link, scroll_bar, sort_heading};
pub use theme::{Face, Palette, colors, tint};
pub use waiting::{error_box, loaded, loaded_live, progress, remedy_button};
