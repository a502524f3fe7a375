//! Calls, their arguments, and frames.

use gpuscope_trace::Frame;
use serde_json::json;

use super::{program, record, sandbox, table};
use crate::support::{Xvfb, assert_whole, calls_of, figures, named, rows};

#[test]
#[ignore = "needs lavapipe"]
fn calls_on_several_devices_are_counted_and_answered_as_they_are_untraced() {
    let (sandbox, command) = (sandbox(), [program("calls"), "3", "50000"]);
    assert_eq!(record(&sandbox, &[], &command).succeeded(), sandbox.run(&command).succeeded());
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(calls_of(&report, "vkCmdSetBlendConstants"), 3 * 50_000);
    for function in ["vkCreateInstance", "vkCreateDevice", "vkBeginCommandBuffer", "vkDestroyInstance"] {
        assert_eq!(calls_of(&report, function), 3 + 1, "{function}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn arguments_statuses_and_structs_are_decoded() {
    let sandbox = sandbox();
    record(&sandbox, &[], &[program("calls"), "1", "1"]).succeeded();
    let calls = sandbox.dump("call");
    let arguments = |name| &named(&calls, name)["arguments"];
    assert_eq!(arguments("vkCmdSetBlendConstants")["blendConstants"], json!([0.25, 0.5, 0.75, 1.0]));
    let bias = figures(arguments("vkCmdSetDepthBias"), "depthBiasConstantFactor depthBiasSlopeFactor");
    assert_eq!(bias, json!([1.5, -2.5]));

    let instance = &arguments("vkCreateInstance")["pCreateInfo"];
    assert_eq!(instance["pApplicationInfo"]["pApplicationName"], "test");
    assert_eq!(instance["ppEnabledExtensionNames"], json!(["VK_EXT_debug_utils"]));
    let device = &arguments("vkCreateDevice")["pCreateInfo"];
    assert_eq!(device["pQueueCreateInfos"][0]["pQueuePriorities"], json!([0.5]));
    let features = &device["pNext"]["VkPhysicalDeviceVulkan13Features"];
    assert_eq!(figures(features, "dynamicRendering maintenance4"), json!([true, false]));
    assert_eq!(device["enabledExtensionCount"], 0, "ours are not the program's");

    let made = &named(&calls, "vkAllocateCommandBuffers")["outputs"]["pCommandBuffers"];
    assert_eq!(*made, json!([arguments("vkCmdSetBlendConstants")["commandBuffer"]]));
    assert_eq!(figures(named(&calls, "vkWaitForFences"), "status_name failed"), json!(["VK_TIMEOUT", false]));
    let refused = named(&calls, "vkGetPhysicalDeviceImageFormatProperties");
    assert_eq!(figures(refused, "status_name failed outputs"), json!(["VK_ERROR_FORMAT_NOT_SUPPORTED", true, {}]));
    let usage = "VK_IMAGE_USAGE_SAMPLED_BIT|VK_IMAGE_USAGE_STORAGE_BIT";
    assert_eq!(figures(&refused["arguments"], "format usage"), json!(["VK_FORMAT_ASTC_4x4_UNORM_BLOCK", usage]));
}

#[test]
#[ignore = "needs lavapipe"]
fn pointers_that_may_be_garbage_are_not_followed() {
    let sandbox = sandbox();
    record(&sandbox, &[], &[program("dispatches")]).succeeded();
    let calls = sandbox.dump("call");
    let write = &named(&calls, "vkUpdateDescriptorSets")["arguments"]["pDescriptorWrites"][0];
    assert_eq!((&write["pImageInfo"], &write["pBufferInfo"][0]["range"]), (&json!("0x8"), &json!(u64::MAX)));
    assert_eq!(named(&calls, "vkCreateBuffer")["arguments"]["pCreateInfo"]["pQueueFamilyIndices"], "0x8");
}

#[test]
#[ignore = "needs lavapipe, Xvfb and vkcube"]
fn vkcube_has_a_frame_and_a_timed_batch_for_each_present() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox().with("DISPLAY", &xvfb.display);
    record(&sandbox, &[], &["vkcube", "--c", "40", "--present_mode", "0"]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!((calls_of(&report, "vkQueuePresentKHR"), rows(&report, "devices").len()), (40, 1));
    assert!(rows(&report, "findings").is_empty(), "{:#}", report["findings"]);
    assert!(table::<Frame>(&sandbox).0.iter().map(|frame| frame.index).eq(0..40));
    let work = sandbox.dump("work");
    assert_eq!(work.len() as u64, calls_of(&report, "vkQueueSubmit"));
    assert!(work.iter().all(|work| work["kind"] == "batch" && work["timing"] == "device"), "{work:#?}");
}

#[test]
#[ignore = "needs lavapipe, Xvfb and vkcube"]
fn chosen_frames_get_the_draws_of_buffers_that_were_recorded_before() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox().with("DISPLAY", &xvfb.display);
    let options = ["--frames", "10-14", "--gpu-times", "draws"];
    record(&sandbox, &options, &["vkcube", "--c", "30", "--present_mode", "0"]).succeeded();
    let report = sandbox.report();
    assert_whole(&report);
    assert_eq!(["vkQueuePresentKHR", "vkQueueSubmit"].map(|function| calls_of(&report, function)), [5, 5]);
    assert!(table::<Frame>(&sandbox).0.iter().map(|frame| frame.index).eq(10..15));
    let work = sandbox.dump("work");
    assert_eq!(work.iter().filter(|work| work["kind"] == "draw" && work["timing"] == "device").count(), 5);
}

#[test]
#[ignore = "needs lavapipe and Xvfb"]
fn a_planted_gpu_load_is_in_its_own_frames_batch() {
    let xvfb = Xvfb::start();
    let sandbox = sandbox().with("DISPLAY", &xvfb.display);
    record(&sandbox, &[], &[program("hitches"), "8", "gpu", "5", "compile", "2"]).succeeded();
    let durations: Vec<_> = sandbox.dump("work").iter().map(|work| work["duration_ns"].as_u64().unwrap()).collect();
    assert!(durations.len() == 8 && durations[5] > 10 * durations.iter().min().unwrap(), "{durations:?}");
    assert!(calls_of(&sandbox.report(), "vkCreateGraphicsPipelines") > 1);
}
