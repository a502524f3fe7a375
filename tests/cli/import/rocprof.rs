//! One run of rocprofv3, as JSON and as a folder of CSV files.

use serde_json::json;

use super::{gzip, holding, note, result, sample, table};
use crate::support::{FILE, Sandbox, rows};

const TABLES: [&str; 5] = ["agent_info", "kernel_trace", "memory_copy_trace", "hip_api_trace", "marker_api_trace"];

fn csv(table: &str) -> String {
    sample(&format!("rocprof/50_{table}.csv"))
}

fn folder() -> Sandbox {
    let sandbox = Sandbox::new();
    TABLES.iter().for_each(|table| sandbox.write(&format!("{FILE}/node2/50_{table}.csv"), csv(table)));
    sandbox
}

#[test]
fn both_forms_give_the_run() {
    for (sandbox, bytes) in [(holding(sample("rocprof.json")), Some(4096)), (folder(), None)] {
        let work = json!([
            ["copy", null, "0000:c1:00.1", 50, 0, 20, 77, bytes, "host_to_device", {}],
            ["kernel", "add(float*, int)", "0000:c1:00.1", 50, 1, 300, 103, null, null, {"global_size": [1024, 1, 1], "local_size": [64, 1, 1]}],
        ]);
        let keys = "kind name device pid call start_ns duration_ns bytes direction attributes";
        assert_eq!(table(&sandbox.dump("work"), keys), work);
        let calls = json!([["hip", "hipMemcpy", 51, 96], ["hip", "hipLaunchKernel", 51, 52]]);
        assert_eq!(table(&sandbox.dump("call"), "api name tid duration_ns"), calls);
        assert_eq!(table(&sandbox.dump("range"), "name duration_ns"), json!([["all", 502]]));
        assert_eq!(table(&sandbox.dump("mark"), "name start_ns"), json!([["here", 150]]));
        assert_eq!(table(rows(&sandbox.report(), "devices"), "name busy_ns span_ns"), json!([["Card", 180, 383]]));
    }
    let report = holding(sample("rocprof.json")).report();
    assert_eq!(table(rows(&report, "processes"), "host command"), json!([["node2", ["./app", "-v"]]]));
    assert!(note(&report, "not_imported").contains("scratch_memory 1"));
}

#[test]
fn a_folder_may_hold_several_processes_but_only_one_run() {
    let (sandbox, other) = (folder(), format!("{FILE}/node2/60_kernel_trace.csv"));
    sandbox.write(&format!("{FILE}/node2/50_results.json"), sample("rocprof.json"));
    sandbox.write(&other, gzip(csv("kernel_trace").replace("0404", "0405").as_bytes()));
    assert_eq!(table(&sandbox.dump("work"), "pid call"), json!([[50, 0], [50, 1], [60, null]]));
    sandbox.write(&other, csv("kernel_trace").replace(",91", ",92"));
    sandbox.gpuscope(&["report", FILE]).failed(1, "more than one run, such as 50_hip_api_trace.csv and 60_kernel");
    sandbox.write(&other, csv("kernel_trace").replace("9100000000000301", "9.1E+15"));
    sandbox.gpuscope(&["report", FILE]).failed(1, "60_kernel_trace.csv: a spreadsheet has rounded");
}

#[test]
fn a_spreadsheet_may_save_it_again_unless_it_rounds() {
    let text = csv("kernel_trace");
    let expected = result(&holding(&text));
    let apart = |by: &str| text.replace(", ", "\0").replace('"', "").replace(',', by).replace('\0', ", ");
    let grouped =
        apart(";").replace("9100000000000", "9.100.000.000.000.").replace(".301", ".301,00").replace("1024", "1.024");
    let forms: [Vec<u8>; 7] = [
        format!("\u{feff}{}", apart(";").replace('\n', "\r\n")).into(),
        format!("sep=;\n{};;;\n\n", apart(";")).into(),
        format!("\u{feff}{}", apart("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        grouped.into(),
        text.replace("9100000000000404", "\"9,100,000,000,000,404\"").into(),
        text.replace("9100000000000404", "9.100000000000404E+15").into(),
        text.trim_end().into(),
    ];
    for (index, form) in forms.into_iter().enumerate() {
        assert_eq!(result(&holding(form)), expected, "form {index}");
    }
    let ruined = holding(apart(";").replace("9100000000000404", "9,1E+15"));
    ruined.gpuscope(&["report", FILE]).failed(1, "rounded its numbers: line 2 has 9,1E+15 under end_timestamp");
    let totalled = holding(text.clone() + "Total,,1,51,,2,9100000000000301,9100000000000404\n").report();
    assert!(
        totalled["kernels"] == expected.0["kernels"] && note(&totalled, "not_imported").contains("without a name 1")
    );
    holding(text.replace("End_Timestamp", "End"))
        .gpuscope(&["report", FILE])
        .failed(1, "lack a column of names or times");
    let (header, row) = text.split_once('\n').unwrap();
    let fifteen_digits = format!("{header}\n{}", row.replace("301", "300").replace("404", "400").repeat(3));
    assert!(note(&holding(fifteen_digits).report(), "rounded_times").contains("15 digits"));
}
