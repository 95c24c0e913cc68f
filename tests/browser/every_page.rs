//! What holds for every page: axe finds nothing serious, and a phone needs no scrolling sideways.

use crate::browser::{Browser, Setup};
use crate::support::*;
use serde_json::json;

/// An address for each route that shows a page, and more for its other states.
const PAGES: [(&str, &[&str]); 23] = [
    ("/", &["/", "/nothing"]),
    ("/account", &[]),
    ("/admin", &[]),
    ("/admin/log", &[]),
    ("/compare", &[]),
    ("/reference", &[]),
    ("/sign-in", &[]),
    ("/welcome/{secret}", &["INVITATION"]),
    ("/projects/{project}", &["/projects/demo", "/projects/LONG"]),
    ("/projects/{project}/blame", &["/projects/demo/blame?path=a"]),
    ("/projects/{project}/decisions", &["/projects/demo/decisions"]),
    ("/projects/{project}/history", &["/projects/demo/history?path=a"]),
    ("/projects/{project}/integrations", &["/projects/demo/integrations"]),
    ("/projects/{project}/settings", &["/projects/demo/settings", "/projects/LONG/settings"]),
    ("/projects/{project}/size", &["/projects/demo/size"]),
    ("/projects/{project}/tokens", &["/projects/demo/tokens", "/projects/LONG/tokens"]),
    ("/runs/{run}", &["/runs/1?done=1"]),
    ("/runs/{run}/next", &["/runs/1/next"]),
    ("/runs/{run}/files", &["/runs/1/files"]),
    ("/runs/{run}/search", &["/runs/1/search?words=FClamp"]),
    ("/runs/{run}/output", &["/runs/1/output?path=compute/sum_vec3.spvasm&at=9"]),
    ("/runs/{run}/patterns/{pattern}", &["/runs/1/patterns/PATTERN"]),
    (
        "/runs/{run}/changes/{change}",
        &["/runs/1/changes/1?line=n90", "/runs/1/changes/16?split=true&raw=true", "/runs/1/changes/10?show=0-99"],
    ),
];

#[test]
fn the_list_has_every_page() {
    let not_pages = ["/api/", "/static/", "/livez", "/readyz", "/healthz", "/metrics", "/sign-in/"];
    let routes = include_str!("../service/routes.rs").lines().filter_map(|line| Some(line.split_once("  GET ")?.1));
    for route in routes.filter(|route| !not_pages.iter().any(|start| route.starts_with(start))) {
        assert!(PAGES.iter().any(|(known, _)| *known == route), "{route}");
    }
}

#[test]
fn no_page_has_a_serious_accessibility_violation_or_is_wider_than_a_phone() {
    let (service, long) = (Service::start_with(&["--demo"]), "a_long_name_".repeat(5));
    let make_admin = |is_admin| service.api("PATCH /users/demo-reviewer", json!({"site_admin": is_admin}));
    service.cli(&["reject", "1", "--path", "compute/sum_vec3.spvasm", "-m", "wrong clamp"]).exits(0);
    service.cli(&["approve", "1", "--path", "compute/sum_vec2.spvasm"]).exits(0);
    for (old, new) in [("OpFAdd", "OpFMul"), ("OpFMul", "OpFSub")] {
        let sides = folder(&[("old/a", &shader(old, 0, 1)), ("new/a", &shader(new, 0, 1))]);
        service
            .shell(sides.path(), "spirv-review upload new --baseline old --project demo --branch main --wait")
            .exits(3);
    }
    service.cli(&["project", "create", &long]).exits(0);
    service.api(&format!("POST /projects/{long}/tokens"), json!({"name": long, "role": "viewer"}));
    let member = service.api(&format!("PUT /projects/{long}/members/{long}"), json!({"role": "reviewer"}));
    let report =
        Output::of(command().arg("diff").args([demo("baseline"), demo("outputs")]).args(["--format", "html"])).stdout;
    let (exported, pattern) = (folder(&[("report.html", &report)]), service.column("/runs/1/patterns", "id").remove(0));

    let url = |page: &&str| match *page {
        "INVITATION" => member["invitation_url"].as_str().unwrap().to_owned(),
        page => service.url.clone() + &page.replace("LONG", &long).replace("PATTERN", &pattern),
    };
    let pages =
        PAGES.iter().flat_map(|(route, pages)| if pages.is_empty() { std::slice::from_ref(route) } else { pages });
    let urls = Vec::from_iter(pages.map(url).chain([format!("file://{}/report.html", exported.path().display())]));
    let mut faults = Vec::new();
    for (is_dark, is_phone) in [(false, false), (true, true)] {
        let browser = Browser::open(Setup { is_dark, is_phone, ..Setup::default() });
        make_admin(false);
        browser.go(&service.link("demo"));
        make_admin(true);
        browser.go(&format!("{}/admin", service.url)).sees("main", "demo-reviewer");
        for url in &urls {
            faults.extend(
                browser.go(url).serious_violations().iter().map(|fault| format!("{url}, dark: {is_dark}: {fault}")),
            );
            let width = browser.value("document.documentElement.scrollWidth");
            faults.extend((is_phone && width != 390).then(|| format!("{url} is {width} wide")));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn on_a_phone_long_line_numbers_and_opcodes_stay_whole() {
    let file = |opcode| "text\n".repeat(12_345) + &shader(opcode, 0, 1);
    let files = folder(&[("old", &file("OpFAdd")), ("new", &file("OpImageSampleProjDrefImplicitLod"))]);
    let browser = Browser::open(Setup { is_phone: true, ..Setup::default() });
    for flag in ["", "-y"] {
        Output::of(&mut shell(
            files.path(),
            &format!("spirv-review diff old new --format html {flag} >page{flag}.html"),
        ))
        .exits(1);
        browser.go(&format!("file://{}/page{flag}.html", files.path().display()));
        let count = |selector: &str, test: &str| {
            browser.value(&format!("[...document.querySelectorAll('{selector}')].filter(it => {test}).length"))
        };
        let is_in_view = "it.offsetWidth > 0 && it.getBoundingClientRect().left < 150";
        assert_eq!([count("#file-0 .code.del", is_in_view), count("#file-0 .code.add", is_in_view)], [1, 1]);
        assert_ne!(count("#file-0 .no a", "it.textContent.length == 5"), 0);
        assert_eq!(count("#file-0 .no a", "it.scrollWidth > it.clientWidth || it.offsetHeight > 20"), 0);
        assert_eq!(count("#file-0 .code .o", "it.getClientRects().length > 1"), 0);
    }
}
