//! The operations that an OpenMP runtime reports through OMPT, under OMPT's names for them. They are written by hand, as
//! the program calls no such functions.

use crate::{Class, Effect, Function, Kind, Parameter, Status, Target};

pub mod id {
    use crate::{API_SHIFT, OPENMP};

    pub const SUBMIT: usize = OPENMP << API_SHIFT;
    pub const ALLOC: usize = SUBMIT + 1;
    pub const DELETE: usize = SUBMIT + 2;
    pub const TO_DEVICE: usize = SUBMIT + 3;
    pub const FROM_DEVICE: usize = SUBMIT + 4;
    pub const BETWEEN_DEVICES: usize = SUBMIT + 5;
    pub const MEMSET: usize = SUBMIT + 6;
    pub const ASSOCIATE: usize = SUBMIT + 7;
    pub const DISASSOCIATE: usize = SUBMIT + 8;
}

/// Each takes the device first, and its size, if it has one, second.
pub static FUNCTIONS: [Function; 9] = [
    operation("ompt_target_submit", Class::Launch, &[DEVICE, TEAMS]),
    Function {
        result: Some(pointer("result")),
        status: Status::NullResult,
        ..operation("ompt_target_data_alloc", Class::Allocate, &[DEVICE, BYTES, HOST_ADDRESS])
    },
    operation("ompt_target_data_delete", Class::Allocate, &[DEVICE, pointer("address")]),
    operation("ompt_target_data_transfer_to_device", Class::Transfer, COPY),
    operation("ompt_target_data_transfer_from_device", Class::Transfer, COPY),
    operation("ompt_target_data_transfer", Class::Transfer, &[DEVICE, BYTES, SOURCE, DESTINATION, SOURCE_DEVICE]),
    operation("ompt_target_data_memset", Class::Transfer, &[DEVICE, BYTES, DESTINATION]),
    operation("ompt_target_data_associate", Class::Other, &[DEVICE, BYTES, HOST_ADDRESS, pointer("address")]),
    operation("ompt_target_data_disassociate", Class::Other, &[DEVICE, HOST_ADDRESS]),
];

const COPY: &[Parameter] = &[DEVICE, BYTES, SOURCE, DESTINATION];
const DEVICE: Parameter = parameter("device", "int", Kind::Int);
const SOURCE_DEVICE: Parameter = parameter("source_device", "int", Kind::Int);
const TEAMS: Parameter = parameter("requested_num_teams", "unsigned int", Kind::Uint);
const BYTES: Parameter = parameter("bytes", "size_t", Kind::Uint);
const SOURCE: Parameter = pointer("source");
const DESTINATION: Parameter = pointer("destination");
const HOST_ADDRESS: Parameter = pointer("host_address");

const fn operation(name: &'static str, class: Class, parameters: &'static [Parameter]) -> Function {
    let (status, effect) = (Status::Never, Effect::None);
    Function { name, class, parameters, result: None, status, event: None, blocking: None, effect }
}

const fn parameter(name: &'static str, type_name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, type_name, kind, target: Target::Opaque }
}

const fn pointer(name: &'static str) -> Parameter {
    parameter(name, "void*", Kind::Pointer)
}
