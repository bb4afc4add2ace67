//! Makes a group of painted controls one Tab stop. Up and Down move among its items, and Left and Right among the
//! parts of an item, such as the tiles of a partition.

use std::ops::Range;

use egui::{Context, EventFilter, FocusDirection, Id, Key, Modifiers, Rect, Response, Sense, Stroke, StrokeKind, Ui};

use super::theme::colors;

/// How many items Page Up and Page Down pass.
const PAGE: usize = 10;

/// What a group remembers between frames.
#[derive(Clone, Copy, Default)]
struct TabStop {
    item: usize,
    part: usize,
    /// The number of parts that the item had.
    parts: usize,
    widget: Option<Id>,
    chosen: Option<usize>,
    was_clicked: bool,
    /// Whether the keyboard brought the focus here. After a click, Left and Right stay with the timeline.
    by_keys: bool,
}

/// The item that is being drawn.
#[derive(Clone, Copy, Default)]
struct Item {
    /// The part that Tab stops at, if it is in this item.
    stop: Option<usize>,
    takes_focus: bool,
    by_keys: bool,
    is_reached: bool,
    parts: usize,
    widget: Option<Id>,
    clicked: Option<usize>,
    chosen: Option<usize>,
}

pub struct FocusGroup {
    context: Context,
    id: Id,
    count: usize,
    stop: TabStop,
    has_focus: bool,
    takes_focus: bool,
    /// Whether a key has just moved the stop.
    has_moved: bool,
}

fn drawing() -> Id {
    Id::unique("item being drawn")
}

fn arrow_owner() -> Id {
    Id::unique("owner of the arrows")
}

/// Keeps Left, Right, Home and End from the timeline for as long as this widget has the focus.
pub fn take_arrows(context: &Context, widget: Id) {
    let arrows = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
    context.memory_mut(|memory| memory.set_focus_lock_filter(widget, arrows));
    context.data_mut(|data| data.insert_temp(arrow_owner(), widget));
}

pub fn are_arrows_taken(context: &Context) -> bool {
    let owner = context.data(|data| data.get_temp::<Id>(arrow_owner()));
    owner.is_some() && owner == context.memory(|memory| memory.focused())
}

/// Counts and consumes the presses of a key, so that egui does not move the focus by it too.
pub fn presses(context: &Context, key: Key) -> usize {
    let presses = context.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
    if presses > 0 {
        context.memory_mut(|memory| memory.move_focus(FocusDirection::None));
    }
    presses
}

impl FocusGroup {
    /// Handles the keys if the group has the focus. The stop follows `chosen` whenever that changes.
    pub fn begin(ui: &Ui, name: &str, count: usize, chosen: Option<usize>) -> Self {
        let context = ui.ctx().clone();
        let id = ui.make_persistent_id((name, "stop"));
        let mut stop: TabStop = ui.data(|data| data.get_temp(id)).unwrap_or_default();
        let focused = ui.memory(|memory| memory.focused());
        let has_focus = focused.is_some() && focused == stop.widget;
        let takes_focus = has_focus || (std::mem::take(&mut stop.was_clicked) && focused.is_none());
        if let Some(item) = chosen.filter(|_| stop.chosen != chosen) {
            stop.item = item;
        }
        stop.chosen = chosen;
        stop.by_keys = has_focus && (stop.by_keys || ui.memory(|memory| memory.focused_via().is_some()));
        let mut group = Self { context, id, count, stop, has_focus, takes_focus, has_moved: false };
        if has_focus {
            group.take_keys();
        }
        group.stop.item = group.stop.item.min(count.saturating_sub(1));
        group
    }

    fn take_keys(&mut self) {
        let stop = &mut self.stop;
        let pressed = |key| presses(&self.context, key);
        let from = (stop.item, stop.part);
        let down = pressed(Key::ArrowDown) + PAGE * pressed(Key::PageDown);
        let up = pressed(Key::ArrowUp) + PAGE * pressed(Key::PageUp);
        stop.item = (stop.item + down).saturating_sub(up).min(self.count.saturating_sub(1));
        if stop.item != from.0 {
            stop.part = 0;
        } else if stop.by_keys && stop.parts > 1 {
            stop.part = (stop.part + pressed(Key::ArrowRight)).saturating_sub(pressed(Key::ArrowLeft));
            stop.part = stop.part.min(stop.parts - 1);
        }
        self.has_moved = (stop.item, stop.part) != from;
        stop.by_keys |= self.has_moved;
    }

    /// The item that a key has just moved to.
    pub fn reached(&self) -> Option<usize> {
        self.has_moved.then_some(self.stop.item)
    }

    /// Only an item that is drawn can be the stop.
    pub fn keep_within(&mut self, drawn: Range<usize>) {
        if !drawn.contains(&self.stop.item) {
            self.stop.item = drawn.start;
            self.stop.part = 0;
        }
    }

    /// Each [`interact`] within `draw` is a part of the item.
    pub fn item<R>(&mut self, at: usize, draw: impl FnOnce() -> R) -> R {
        let is_stop = at == self.stop.item;
        let item = Item {
            stop: is_stop.then_some(self.stop.part),
            takes_focus: self.takes_focus,
            by_keys: self.stop.by_keys,
            is_reached: is_stop && self.has_moved,
            ..Item::default()
        };
        let swap =
            |item| self.context.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(drawing()), item));
        let outer: Option<Item> = swap(Some(item));
        let drawn = draw();
        let item = swap(outer).unwrap_or(item);
        if is_stop {
            self.stop.parts = item.parts;
            self.stop.widget = item.widget;
            let resting = item.chosen.filter(|_| !self.has_focus && self.count == 1);
            self.stop.part = resting.unwrap_or(self.stop.part).min(item.parts.saturating_sub(1));
        }
        if let Some(part) = item.clicked.filter(|_| self.count > 1) {
            self.stop = TabStop { item: at, part, was_clicked: true, chosen: self.stop.chosen, ..TabStop::default() };
            self.takes_focus = false;
            self.context.request_repaint();
        }
        drawn
    }
}

impl Drop for FocusGroup {
    fn drop(&mut self) {
        self.context.data_mut(|data| data.insert_temp(self.id, self.stop));
    }
}

/// Makes a row of painted controls one Tab stop.
pub fn one_stop<R>(ui: &Ui, name: &str, draw: impl FnOnce() -> R) -> R {
    FocusGroup::begin(ui, name, 1, None).item(0, draw)
}

fn current_item(ui: &Ui) -> Option<Item> {
    ui.data(|data| data.get_temp::<Option<Item>>(drawing())).flatten()
}

/// Whether a key has just moved to the item that is being drawn.
pub fn is_reached(ui: &Ui) -> bool {
    current_item(ui).is_some_and(|item| item.is_reached)
}

/// Whether the item that is being drawn is the stop, and has nothing yet that could take the focus.
pub fn lacks_part(ui: &Ui) -> bool {
    current_item(ui).is_some_and(|item| item.stop.is_some() && item.parts == 0)
}

/// Makes an area a control, with a ring when the keyboard is on it. Outside a group, it is a Tab stop of its own.
pub fn interact(ui: &Ui, id: Id, rect: Rect, sense: Sense, is_chosen: bool) -> Response {
    let Some(mut item) = current_item(ui) else {
        let response = ui.interact(rect, id, sense | Sense::FOCUSABLE);
        ring(ui, &response, true);
        return response;
    };
    let is_stop = item.stop == Some(item.parts);
    let response = ui.interact(rect, id, if is_stop { sense | Sense::FOCUSABLE } else { sense });
    if is_stop {
        item.widget = Some(id);
        let is_tabbing = ui.input(|input| input.key_pressed(Key::Tab));
        if item.takes_focus && !is_tabbing && !response.has_focus() && !ui.input(|input| input.pointer.any_click()) {
            response.request_focus();
        }
        if item.is_reached {
            response.scroll_to_me(None);
        }
        ring(ui, &response, item.by_keys || is_tabbing);
    }
    if response.clicked_by(egui::PointerButton::Primary) {
        item.clicked = Some(item.parts);
    }
    if is_chosen {
        item.chosen = Some(item.parts);
    }
    item.parts += 1;
    if let Some(widget) = item.widget.filter(|_| item.by_keys && item.parts > 1) {
        take_arrows(ui.ctx(), widget);
    }
    ui.data_mut(|data| data.insert_temp(drawing(), Some(item)));
    response
}

fn ring(ui: &Ui, response: &Response, by_keys: bool) {
    if by_keys && response.has_focus() {
        ui.painter().rect_stroke(response.rect, 4, Stroke::new(1.5, colors(ui).link), StrokeKind::Inside);
    }
}
