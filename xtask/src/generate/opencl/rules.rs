//! What `cl.xml` leaves unsaid: the lengths behind pointers, what commands do, and the dispatch table's order.
//! Rules are Rust expressions for the `api` crate, in which `{name}` stands for that parameter's position.

use crate::generate::xml::Command;

/// The slots of `cl_icd_dispatch`, from the OpenCL headers.
pub const DISPATCH_ORDER: &str = include_str!("dispatch.txt");

/// Functions for Windows, and those between loader, layer and driver that no program calls.
pub fn is_skipped(name: &str) -> bool {
    ["D3D1", "DX9", "clLogMessages", "clIcd", "Layer"].iter().any(|part| name.contains(part))
}

/// Variants of a function behave alike.
fn stem(name: &str) -> &str {
    let name = name.strip_prefix("cl").unwrap_or(name);
    ["KHR", "EXT", "ARM", "INTEL"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

pub fn effect(command: &Command) -> String {
    const BYTES: &str = "Bytes({size})";
    const BOX: &str = "Region { region: {region}, image: None }";
    let pixels = |image: &str| format!("Region {{ region: {{region}}, image: Some({{{image}}}) }}");
    let copy = |size: &str, from, to| format!("Copy {{ size: Size::{size}, from: Place::{from}, to: Place::{to} }}");
    let fill = |size: &str| format!("Fill {{ size: Size::{size} }}");
    let map = |size: &str, flags, address| format!("Map {{ size: Size::{size}, flags: {flags}, address: {address} }}");
    let work = match stem(&command.prototype.name) {
        "EnqueueNDRangeKernel" => "Launch { kernel: Some({kernel}), sizes: Some(LaunchSizes { \
            offset: {global_work_offset}, global: {global_work_size}, local: {local_work_size} }) }"
            .into(),
        "EnqueueTask" => "Launch { kernel: Some({kernel}), sizes: None }".into(),
        "EnqueueNativeKernel" => "Launch { kernel: None, sizes: None }".into(),
        "EnqueueCommandBuffer" => "Batch".into(),
        "EnqueueReadBuffer" | "EnqueueReadHostPipe" => copy(BYTES, "Device", "Host"),
        "EnqueueWriteBuffer" | "EnqueueWriteHostPipe" => copy(BYTES, "Host", "Device"),
        "EnqueueCopyBuffer" => copy(BYTES, "Device", "Device"),
        "EnqueueReadBufferRect" => copy(BOX, "Device", "Host"),
        "EnqueueWriteBufferRect" => copy(BOX, "Host", "Device"),
        "EnqueueCopyBufferRect" => copy(BOX, "Device", "Device"),
        "EnqueueReadImage" => copy(&pixels("image"), "Device", "Host"),
        "EnqueueWriteImage" => copy(&pixels("image"), "Host", "Device"),
        "EnqueueCopyImage" | "EnqueueCopyImageToBuffer" => copy(&pixels("src_image"), "Device", "Device"),
        "EnqueueCopyBufferToImage" => copy(&pixels("dst_image"), "Device", "Device"),
        "EnqueueSVMMemcpy" | "EnqueueMemcpy" => copy(BYTES, "At({src_ptr})", "At({dst_ptr})"),
        "EnqueueFillBuffer" | "EnqueueSVMMemFill" | "EnqueueMemFill" | "EnqueueMemset" => fill(BYTES),
        "EnqueueFillImage" => fill(&pixels("image")),
        "EnqueueMapBuffer" => map(BYTES, "{map_flags}", "None"),
        "EnqueueMapImage" => map(&pixels("image"), "{map_flags}", "None"),
        "EnqueueSVMMap" => map(BYTES, "{flags}", "Some({svm_ptr})"),
        "EnqueueUnmapMemObject" => "Unmap { address: {mapped_ptr} }".into(),
        "EnqueueSVMUnmap" => "Unmap { address: {svm_ptr} }".into(),
        "EnqueueMigrateMemObjects" | "EnqueueMigrateMemObject" | "EnqueueSVMMigrateMem" | "EnqueueMigrateMem" => {
            "Migrate".into()
        }
        other => return memory_effect(other).into(),
    };
    format!("Effect::Work(Work::{work})")
}

fn memory_effect(stem: &str) -> &'static str {
    match stem {
        "SVMAlloc" | "SVMAllocWithProperties" | "DeviceMemAlloc" | "SharedMemAlloc" => {
            "Effect::Allocates { size: {size} }"
        }
        "SVMFree" => "Effect::Frees { address: {svm_pointer} }",
        "SVMFreeWithProperties" | "MemFree" | "MemBlockingFree" => "Effect::Frees { address: {ptr} }",
        "EnqueueSVMFree" => "Effect::FreesArray { addresses: {svm_pointers}, count: {num_svm_pointers} }",
        _ => "Effect::None",
    }
}

pub fn class(command: &Command) -> &'static str {
    let (name, effect) = (stem(&command.prototype.name), effect(command));
    if effect.contains("Launch") || effect.contains("Batch") {
        "Launch"
    } else if effect.contains("Work") {
        "Transfer"
    } else if ["Finish", "WaitForEvents"].contains(&name) {
        "Sync"
    } else if ["BuildProgram", "CompileProgram", "LinkProgram"].contains(&name) {
        "Compile"
    } else if ["CreateBuffer", "CreateImage", "CreatePipe", "SVMAlloc"].iter().any(|start| name.starts_with(start))
        || name.ends_with("MemAlloc")
    {
        "Allocate"
    } else {
        "Other"
    }
}

/// The groups that name a parameter's values, where its type's own name does not lead to them all.
pub fn groups<'a>(type_name: &'a str, parameter: &str) -> Vec<&'a str> {
    match (type_name, parameter) {
        ("cl_int", "execution_status" | "command_exec_callback_type") => vec!["clCommandExecutionStatus"],
        ("cl_int", "errcode_ret" | "binary_status" | "result") => vec![super::registry::ERROR_GROUP],
        ("cl_uint", _) => vec![],
        ("cl_queue_properties" | "cl_queue_properties_khr", _) => vec!["cl_queue_properties", "cl_command_queue_info"],
        ("cl_sampler_properties", _) => vec![type_name, "cl_sampler_info"],
        ("cl_mem_info_intel", _) => vec!["cl_mem_alloc_info_intel"],
        _ => vec![type_name],
    }
}

/// The members of the structures that parameters point to.
pub fn members(type_name: &str, parameter: &str) -> Option<&'static [(&'static str, &'static str)]> {
    Some(match (type_name, parameter) {
        ("cl_image_format", "image_format") => {
            &[("image_channel_order", "cl_channel_order"), ("image_channel_data_type", "cl_channel_type")]
        }
        ("cl_image_desc", _) => &[
            ("image_type", "cl_mem_object_type"),
            ("image_width", "size_t"),
            ("image_height", "size_t"),
            ("image_depth", "size_t"),
            ("image_array_size", "size_t"),
            ("image_row_pitch", "size_t"),
            ("image_slice_pitch", "size_t"),
            ("num_mip_levels", "cl_uint"),
            ("num_samples", "cl_uint"),
            ("mem_object", "cl_mem"),
        ],
        ("void", "buffer_create_info") => &[("origin", "size_t"), ("size", "size_t")],
        _ => return None,
    })
}

/// What a pointer parameter leads to. `{element}` stands for the type that it points to.
pub fn target(command: &Command, position: usize) -> String {
    let parameter = &command.parameters[position];
    let name = parameter.name.as_str();
    let is_count = |index: &usize| {
        let other = &command.parameters[*index];
        other.pointers == 0 && (other.name.starts_with("num_") || ["count", "work_dim"].contains(&&*other.name))
    };
    let count = (0..position).rev().chain(position..command.parameters.len()).find(is_count);
    let array = |count: usize| format!("Array {{ element: {{element}}, count: {count} }}");
    let output_array = |capacity, written: Option<usize>| {
        format!("OutputArray {{ element: {{element}}, capacity: {capacity}, written: {written:?} }}")
    };
    match (parameter.base.as_str(), parameter.pointers, count) {
        ("char", 1, _) => "Text".into(),
        ("char", 2, Some(count)) => format!("Texts {{ count: {count}, lengths: {:?} }}", command.position("lengths")),
        ("void", 1, _) => void_target(command, name, parameter.constant).into(),
        ("cl_image_format" | "VAImageFormat", ..) => "Opaque".into(),
        // Counts and names stand between the keys here, and may be zero themselves.
        (base, ..) if base.contains("partition_property") => "List { element: {element}, step: 1 }".into(),
        (base, ..) if base.contains("_properties") && name != "old_properties" => {
            "List { element: {element}, step: 2 }".into()
        }
        _ if name.ends_with("origin") || name == "region" => "Triple".into(),
        _ if name.ends_with("_region") => "Opaque".into(),
        (.., Some(count)) if parameter.constant || ["queues", "svm_pointers"].contains(&name) => array(count),
        (.., Some(count)) if ["binary_status", "handles_ret", "suggested_local_work_size"].contains(&name) => {
            output_array(count, None)
        }
        (.., Some(count)) if count + 1 == position && command.parameters.len() == position + 2 => {
            output_array(count, Some(position + 1))
        }
        _ if parameter.constant => "Opaque".into(),
        _ => "Output({element})".into(),
    }
}

fn void_target(command: &Command, name: &str, constant: bool) -> &'static str {
    match name {
        "param_value" if constant => "Bytes { size: {param_value_size} }",
        "param_value" => "Answer { name: {param_name}, capacity: {param_value_size}, written: {param_value_size_ret} }",
        "arg_value" if command.position("arg_size").is_some() => "Bytes { size: {arg_size} }",
        "pattern" => "Bytes { size: {pattern_size} }",
        "spec_value" => "Bytes { size: {spec_size} }",
        "input_value" => "Bytes { size: {input_value_size} }",
        _ => "Opaque",
    }
}
