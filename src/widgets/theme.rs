//! Colours by role, type faces, and egui's own style.

use std::sync::Arc;

use egui::epaint::text::VariationCoords;
use egui::{
    Color32, Context, FontData, FontDefinitions, FontFamily, FontId, Stroke, Style, TextStyle, Theme, Ui, vec2,
};

pub struct Palette {
    pub background: Color32,
    pub panel: Color32,
    /// The fill of buttons and pills.
    pub raised: Color32,
    pub hovered: Color32,
    pub line: Color32,
    pub text: Color32,
    pub dim: Color32,
    pub added: Color32,
    pub removed: Color32,
    pub rearranged: Color32,
    pub warning: Color32,
    pub link: Color32,
    pub selected: Color32,
    pub change_data: Color32,
    /// A bar of a chart that is as usual.
    pub bar: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    background: rgb(0x12151b),
    panel: rgb(0x181c24),
    raised: rgb(0x242a36),
    hovered: rgb(0x2e3645),
    line: rgb(0x2a303c),
    text: rgb(0xe3e7ee),
    dim: rgb(0x929bab),
    added: rgb(0x4cc38a),
    removed: rgb(0xf2757a),
    rearranged: rgb(0xa98bf5),
    warning: rgb(0xe8b34b),
    link: rgb(0x5aa7f5),
    selected: rgb(0x1f2d44),
    change_data: rgb(0x4cc3c9),
    bar: rgb(0x505a6c),
};

const LIGHT: Palette = Palette {
    background: rgb(0xffffff),
    panel: rgb(0xf5f6f9),
    raised: rgb(0xe8ebf0),
    hovered: rgb(0xdce1e9),
    line: rgb(0xd9dde5),
    text: rgb(0x1b2230),
    dim: rgb(0x5d6778),
    added: rgb(0x16804f),
    removed: rgb(0xc9353f),
    rearranged: rgb(0x7450d6),
    warning: rgb(0x9a6700),
    link: rgb(0x1668c7),
    selected: rgb(0xdbe9fb),
    change_data: rgb(0x12808a),
    bar: rgb(0xaab2c0),
};

pub fn colors(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

/// A faint fill in a role's colour.
pub fn tint(color: Color32) -> Color32 {
    color.gamma_multiply(0.14)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Face {
    Body,
    Small,
    Tiny,
    Bold,
    Headline,
    Title,
    Mono,
    MonoSmall,
    /// The face of the SQL editor.
    Code,
}

impl Face {
    pub fn font(self) -> FontId {
        let bold = || FontFamily::Name("bold".into());
        match self {
            Self::Body => FontId::proportional(13.5),
            Self::Small => FontId::proportional(12.5),
            Self::Tiny => FontId::proportional(11.0),
            Self::Bold => FontId::new(13.5, bold()),
            Self::Headline => FontId::new(15.5, bold()),
            Self::Title => FontId::new(18.0, bold()),
            Self::Mono => FontId::monospace(12.0),
            Self::MonoSmall => FontId::monospace(11.0),
            Self::Code => FontId::monospace(13.0),
        }
    }
}

pub fn install(context: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Monospace].clone();
    // Any weight but the font's own makes each new text slower to shape.
    let bold = VariationCoords::new([("wght", 600.0)]);
    for (family, name, coords) in [
        (FontFamily::Proportional, "regular", VariationCoords::default()),
        (FontFamily::Name("bold".into()), "bold", bold),
    ] {
        let mut font = FontData::from_static(ttf_inter::REGULAR);
        font.tweak.coords = coords;
        fonts.font_data.insert(name.into(), Arc::new(font));
        fonts.families.insert(family, [name.to_owned()].into_iter().chain(fallbacks.clone()).collect());
    }
    fonts.families.entry(FontFamily::Monospace).or_default().insert(1, "regular".into());
    context.set_fonts(fonts);
    context.style_mut_of(Theme::Dark, |style| apply_palette(style, &DARK));
    context.style_mut_of(Theme::Light, |style| apply_palette(style, &LIGHT));
}

fn apply_palette(style: &mut Style, palette: &Palette) {
    let faces = [
        (TextStyle::Body, Face::Body),
        (TextStyle::Button, Face::Body),
        (TextStyle::Small, Face::Tiny),
        (TextStyle::Heading, Face::Title),
        (TextStyle::Monospace, Face::Mono),
    ];
    style.text_styles.extend(faces.map(|(text_style, face)| (text_style, face.font())));
    style.spacing.item_spacing = vec2(8.0, 6.0);
    style.spacing.button_padding = vec2(11.0, 5.0);
    style.spacing.interact_size.y = 18.0;
    style.spacing.extra_text_line_spacing = 2.0;
    style.spacing.tooltip_width = 380.0;
    style.interaction.tooltip_delay = 0.25;
    style.interaction.selectable_labels = false;
    let visuals = &mut style.visuals;
    let line = Stroke::new(1.0, palette.line);
    visuals.panel_fill = palette.panel;
    visuals.window_fill = palette.panel;
    visuals.window_stroke = line;
    visuals.extreme_bg_color = palette.background;
    visuals.faint_bg_color = palette.panel;
    visuals.hyperlink_color = palette.link;
    visuals.weak_text_color = Some(palette.dim);
    visuals.selection.bg_fill = palette.link.gamma_multiply(0.3);
    visuals.selection.stroke = Stroke::new(1.0, palette.link);
    visuals.window_corner_radius = 10.into();
    visuals.menu_corner_radius = 8.into();
    // A blinking cursor would keep an idle window repainting.
    visuals.text_cursor.blink = false;
    let widgets = &mut visuals.widgets;
    for (widget, fill, edge) in [
        (&mut widgets.noninteractive, palette.panel, palette.line),
        (&mut widgets.inactive, palette.raised, palette.hovered),
        (&mut widgets.hovered, palette.hovered, palette.hovered),
        (&mut widgets.open, palette.hovered, palette.hovered),
        (&mut widgets.active, palette.hovered, palette.link),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = Stroke::new(1.0, edge);
        widget.fg_stroke.color = palette.text;
        widget.corner_radius = 6.into();
        widget.expansion = 0.0;
    }
}
