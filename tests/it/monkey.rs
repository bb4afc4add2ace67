//! Sends the window random commands, keys and clicks, while a writer commits and files vanish.

use deltaglass::app::Command;
use deltaglass::shell::menus::entries;
use deltaglass::views::View;
use deltaglass_core::ErrorKind;
use egui::{Event, Key, Modifiers, PointerButton, pos2, vec2};
use egui_kittest::kittest::Queryable;

use crate::support::driver::Driver;
use crate::support::*;

const KEYS: [Key; 12] = [
    Key::ArrowLeft,
    Key::ArrowRight,
    Key::ArrowUp,
    Key::ArrowDown,
    Key::Home,
    Key::End,
    Key::Escape,
    Key::Escape,
    Key::Tab,
    Key::Enter,
    Key::PageDown,
    Key::Backspace,
];

/// The monkey stays with its own table, reaches no bucket, and opens no native dialog.
fn is_allowed(command: &Command) -> bool {
    use Command::*;
    !matches!(command, AskForPath | OpenDemo | Close | Quit | Export | Report | SavePicture(_) | Learn | Palette)
        && !matches!(command, Connect(_) | AskForCatalog | AskForCluster | QueryOnSpark | AskForLesson | Present)
}

fn act(driver: &mut Driver, random: &mut fastrand::Rng) {
    let size = driver.harness.ctx.content_rect().size();
    let pos = pos2(random.f32() * size.x, 50.0 + random.f32() * (size.y - 50.0));
    let modifiers = if random.u32(..5) == 0 { Modifiers::SHIFT } else { Modifiers::NONE };
    match random.u32(..40) {
        0..12 => driver.app().run(
            random
                .choice(entries().into_iter().map(|entry| entry.command).filter(is_allowed).collect::<Vec<_>>())
                .unwrap(),
        ),
        12..22 => driver.harness.key_press_modifiers(modifiers, random.choice(KEYS).unwrap()),
        22..34 => {
            driver.harness.hover_at(pos);
            for pressed in [true, false] {
                driver.harness.event_modifiers(
                    Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers },
                    modifiers,
                );
            }
        }
        34..37 => driver.harness.event(Event::Text(random.choice(["id > 3", "é'", "0", "SELECT"]).unwrap().into())),
        37..39 => driver.harness.input_mut().events.push(Event::Zoom(random.f32() * 3.0 + 0.1)),
        _ => drop(driver.harness.set_size(vec2(random.u32(900..1500) as f32, random.u32(600..950) as f32))),
    }
    driver.harness.step();
    // The Export dialog, the menus and the folder links all lead out of the test's folders.
    driver.app().opening = None;
    use deltaglass::dialogs::Dialog;
    driver.app().dialog.take_if(|dialog| {
        matches!(dialog, Dialog::Open | Dialog::Connect(_) | Dialog::Save(_) | Dialog::Palette { .. })
            || matches!(dialog, Dialog::Catalog(_) | Dialog::Cluster { .. })
            || matches!(dialog, Dialog::Maintain(maintenance) if maintenance.is_on_spark)
    });
    if driver.harness.query_by_label("Help").is_some() {
        egui::Popup::close_all(&driver.harness.ctx);
    }
}

/// Whatever happened, the Rows view must end up showing the selected version, or saying why it cannot.
fn check(driver: &mut Driver, fixture: &Fixture) {
    driver.settle();
    driver.app().dialog = None;
    egui::Popup::close_all(&driver.harness.ctx);
    if driver.app().session.as_ref().is_none_or(|session| session.cursor.table.root().as_path() != Some(&fixture.root))
    {
        driver.run(Command::Open(fixture.path().into()));
    }
    let rows = &mut driver.app().session.as_mut().unwrap().views.rows;
    rows.filter.set("");
    rows.file = None;
    // The test deletes files behind the window's back.
    driver.run(Command::Refresh);
    driver.run(Command::Show(View::Rows));
    assert!(!driver.text().contains("Progress"), "a spinner is stuck");
    let version = driver.session().cursor.version();
    let session = driver.session();
    let shown = session.shown.as_ref().map(|sheet| sorted_rows(&*sheet.source));
    match rows_of(&fixture.at(version)) {
        Ok(truth) => {
            assert_eq!(shown, Some(Ok(truth)), "version {version}");
        }
        Err(error) => {
            assert_eq!(error.kind, ErrorKind::Missing);
            assert_eq!(shown, None, "version {version}");
            driver.shows(&[&format!("Version {version} needs "), "missing file"]);
        }
    }
}

#[test]
fn thousands_of_random_inputs_never_panic_stick_or_show_the_wrong_version() {
    let seeds = std::env::var("MONKEY_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let fixture = Fixture::people();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut driver = Driver::open(&fixture.root);
        for round in 0..2000 {
            act(&mut driver, &mut random);
            let name = |round: u32| format!("{round}.parquet");
            // The monkey may confirm a plan, and two writers here would race for one version.
            let is_free = !driver.app().dialog.as_ref().is_some_and(|dialog| dialog.is_writing());
            if round % 40 == 0 && is_free {
                let add = fixture.add(&name(round), ID_NAME, &format!("{},n{round}\n7,{round}", round + 10));
                fixture.commit(
                    [add]
                        .into_iter()
                        .chain((round % 80 == 0 && round > 0).then(|| remove(&name(round - 40), days_ago(0)))),
                );
            }
            if round % 320 == 200 {
                let _ = std::fs::remove_file(fixture.root.join(name(round - 160)));
            }
            if round % 100 == 99 {
                check(&mut driver, &fixture);
            }
        }
    }
}
