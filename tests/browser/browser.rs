//! Chromium behind a blocking interface, whose steps wait for the page to be ready for them.

use crate::support::eventually;
use fantoccini::actions::{InputSource, KeyAction, KeyActions, MouseActions, PointerAction};
use fantoccini::elements::Element;
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use tokio::runtime::Runtime;

#[derive(Default)]
pub struct Setup {
    pub without_scripts: bool,
    pub is_dark: bool,
    pub is_phone: bool,
}

pub struct Browser {
    runtime: Runtime,
    client: Client,
    driver: Child,
    setup: Setup,
}

impl Browser {
    pub fn open(setup: Setup) -> Browser {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver is on PATH");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()))
            .unwrap();
        std::thread::spawn(move || lines.count());

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --window-size=1300,1000";
        let mut arguments: Vec<&str> = flags.split(' ').collect();
        arguments.extend(nix::unistd::Uid::effective().is_root().then_some("--no-sandbox"));
        arguments.push(if setup.is_dark {
            "--blink-settings=preferredColorScheme=0"
        } else {
            "--blink-settings=preferredColorScheme=1"
        });
        let preferences =
            json!({"profile.managed_default_content_settings.javascript": if setup.without_scripts { 2 } else { 1 }});
        let mut capabilities =
            json!({"goog:chromeOptions": {"args": arguments, "prefs": preferences}, "timeouts": {"script": 120_000}});
        if setup.is_phone {
            capabilities["goog:chromeOptions"]["mobileEmulation"] =
                json!({"deviceMetrics": {"width": 390, "height": 844}});
        }
        let runtime = Runtime::new().unwrap();
        let mut builder = ClientBuilder::new(hyper_util::client::legacy::connect::HttpConnector::new());
        let client = runtime.block_on(
            builder
                .capabilities(capabilities.as_object().unwrap().clone())
                .connect(&format!("http://127.0.0.1:{port}")),
        );
        Browser { client: client.unwrap(), runtime, driver, setup }
    }

    pub fn go(&self, url: &str) -> &Self {
        self.runtime.block_on(self.client.goto(url)).unwrap();
        self
    }

    /// Tries `step` on the first element that `locator` finds, until it gives something.
    #[track_caller]
    fn with<T>(&self, locator: Locator, what: &str, step: impl AsyncFn(Element) -> Option<T>) -> T {
        let mut outcome = None;
        eventually(&format!("{locator:?} {what}"), || {
            outcome = self.runtime.block_on(async {
                self.client.find(Locator::Css("main:not([aria-busy])")).await.ok()?;
                step(self.client.find(locator).await.ok()?).await
            });
            outcome.is_some()
        });
        outcome.unwrap()
    }

    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.with(Locator::Css(selector), "is there", async |element| element.text().await.ok())
    }

    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) -> &Self {
        self.with(Locator::Css(selector), &format!("says {text:?}"), async |element| {
            element.text().await.ok()?.contains(text).then_some(self)
        })
    }

    #[track_caller]
    pub fn click(&self, selector: &str) -> &Self {
        self.click_on(Locator::Css(selector))
    }

    /// Follows the link whose text starts so.
    #[track_caller]
    pub fn follow(&self, text: &str) -> &Self {
        let path = format!("//a[starts-with(normalize-space(), '{text}')]");
        self.click_on(Locator::XPath(&path))
    }

    /// Scrolls as a person would if the sticky bar is in the way.
    #[track_caller]
    fn click_on(&self, locator: Locator) -> &Self {
        self.with(locator, "takes a click", async |element| {
            if element.click().await.is_ok() {
                return Some(self);
            }
            let _ = self.client.execute("arguments[0].scrollIntoView({block: 'center'})", vec![json!(element)]).await;
            None
        })
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) -> &Self {
        self.with(Locator::Css(selector), "takes text", async |element| {
            element.send_keys(text).await.ok().map(|()| self)
        })
    }

    #[track_caller]
    pub fn point_at(&self, selector: &str) -> &Self {
        self.with(Locator::Css(selector), "can be pointed at", async |element| {
            let movement = PointerAction::MoveToElement { element, duration: None, x: 0.0, y: 0.0 };
            self.client.perform_actions(MouseActions::new("mouse".to_owned()).then(movement)).await.ok().map(|()| self)
        })
    }

    /// Two clicks on one spot, with a pause in which the first one's page can arrive.
    #[track_caller]
    pub fn double_click(&self, selector: &str, pause: std::time::Duration) -> &Self {
        self.point_at(selector);
        let (down, up) = (PointerAction::Down { button: 0 }, PointerAction::Up { button: 0 });
        let steps = [down.clone(), up.clone(), PointerAction::Pause { duration: pause }, down, up];
        let clicks = steps.into_iter().fold(MouseActions::new("mouse".to_owned()), MouseActions::then);
        self.runtime.block_on(self.client.perform_actions(clicks)).unwrap();
        self
    }

    /// The same from inside the page, which leaves the second click out if the machine has delayed it.
    #[track_caller]
    pub fn click_twice(&self, selector: &str, pause: std::time::Duration) -> &Self {
        let script = "const [selector, pause, done] = arguments, start = performance.now();
            document.querySelector(selector).click();
            setTimeout(() => done(performance.now() - start < 1.5 * pause && document.querySelector(selector)?.click()), pause);";
        self.text(selector);
        let arguments = vec![json!(selector), json!(pause.as_millis() as u64)];
        self.runtime.block_on(self.client.execute_async(script, arguments)).unwrap();
        self
    }

    /// Clicks and types at once, without waiting for what the click loads.
    #[track_caller]
    pub fn click_and_type(&self, selector: &str, keys: &str) -> &Self {
        self.click(selector).strike(keys)
    }

    /// What an expression gives once the page is ready.
    #[track_caller]
    pub fn value(&self, expression: &str) -> serde_json::Value {
        let script = format!("return {expression}");
        self.with(Locator::Css("main"), "runs a script", async |_| self.client.execute(&script, Vec::new()).await.ok())
    }

    pub fn reload(&self) -> &Self {
        self.text("main");
        self.runtime.block_on(self.client.refresh()).unwrap();
        self
    }

    pub fn back(&self) -> &Self {
        self.text("main");
        self.runtime.block_on(self.client.back()).unwrap();
        self
    }

    #[track_caller]
    pub fn press(&self, keys: &str) -> &Self {
        self.text("html.scripted .brand");
        self.strike(keys)
    }

    /// Presses a key with Alt held down.
    #[track_caller]
    pub fn chord(&self, key: char) -> &Self {
        self.text("html.scripted .brand");
        self.hold(Key::Alt, &key.to_string())
    }

    /// Types with a modifier held down, and does not wait for the page.
    pub fn hold(&self, modifier: Key, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|value| [KeyAction::Down { value }, KeyAction::Up { value }]);
        let value = modifier.into();
        self.perform([KeyAction::Down { value }].into_iter().chain(strokes).chain([KeyAction::Up { value }]))
    }

    /// From now on, until another page is opened, each request of the page's script takes this long, or fails.
    #[track_caller]
    pub fn slow_down(&self, milliseconds: u32, fails: bool) -> &Self {
        self.value(&format!(
            "void (window.fetch = (real => async (...request) => {{
                await new Promise(done => setTimeout(done, {milliseconds}));
                if ({fails}) throw new TypeError('no network');
                return real(...request);
            }})(window.realFetch ??= window.fetch.bind(window)))"
        ));
        self
    }

    /// Types without waiting for the page.
    pub fn strike(&self, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|value| [KeyAction::Down { value }, KeyAction::Up { value }]);
        self.perform(strokes)
    }

    fn perform(&self, strokes: impl Iterator<Item = KeyAction>) -> &Self {
        let actions = strokes.fold(KeyActions::new("keyboard".to_owned()), KeyActions::then);
        self.runtime.block_on(self.client.perform_actions(actions)).unwrap();
        self
    }

    pub fn serious_violations(&self) -> Vec<String> {
        let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/node_modules/axe-core/axe.min.js");
        let axe = std::fs::read_to_string(installed).expect("run `npm ci` in tests/browser");
        let check = "const done = arguments[0];
            axe.run().then(results => done([matchMedia('(prefers-color-scheme: dark)').matches, results.violations
                .filter(violation => ['serious', 'critical'].includes(violation.impact))
                .map(violation => `${violation.id}: ${violation.nodes[0].html} ${violation.nodes[0].failureSummary}`)]));";
        let outcome = self.runtime.block_on(self.client.execute_async(&format!("{axe};{check}"), Vec::new())).unwrap();
        let (is_dark, violations): (bool, Vec<String>) = serde_json::from_value(outcome).unwrap();
        assert_eq!(is_dark, self.setup.is_dark);
        violations
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.client.clone().close());
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
