//! Working in the window: keeping one's place, looking at data, the history, and the keyboard.

mod data;
mod history;
mod keyboard;
mod places;
