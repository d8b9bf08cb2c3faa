#include "config/config.hpp"

#include "catch.hpp"
#include "core/text_file.hpp"

namespace ptycho {
namespace {

namespace fs = std::filesystem;

Config parsed(const std::string& text, const std::vector<std::string>& assignments = {}) {
    return parse_config(text, {"/jobs/job.json", assignments});
}

TEST_CASE("paths start from the job file's folder, and assignments win") {
    const Config config = parsed(R"({"input": {"file": "a.cxi"}, "probe": {"modes": 2}, "output": {"file": "b.cxi"}})",
                                 {"probe.modes=3", "output.file=42", "device.memory_limit=1.5GiB"});
    CHECK(config.input.file == "/jobs/a.cxi");
    CHECK(config.output.file == fs::current_path() / "42");
    CHECK(config.probe.modes == 3);
    CHECK(config.device.memory_limit.at(0) == 3U << 29U);
    CHECK(config.partition.memory_divisor == 2.5);
}

TEST_CASE("all mistakes are reported at once, with the nearest known key") {
    const Error error = error_of([] {
        parsed(R"({"probe": {"mdoes": 2, "update": 3}, "solver": {"subsets": 2}, "device": "cpu"})", {"solver.seed"});
    });
    CHECK(error.status() == ExitStatus::bad_input);
    CHECK(error.mistakes().size() == 5);
    CHECK(mentions(error, "\"probe.mdoes\"; the nearest known key is probe.modes"));
    CHECK(mentions(error, "\"solver.subsets\"; the nearest known key is partition.subsets"));
    CHECK(mentions(error, "probe.update is 3, but must be true or false"));
}

TEST_CASE("values out of range or of the wrong kind are refused") {
    for (const std::string bad :
         {"probe.modes=0", "probe.modes=1.5", "probe.modes=1e99", "solver.steps=[]", "version=2",
          R"(solver.steps=[{"algorithm":"dm"}])", "device.memory_limit=16 furlongs", "device.memory_limit=-1",
          "device.backend=[]", "device.speed=0", R"(device.speed=[1,"auto"])", "device.ids=0",
          "geometry.distance_m=nan"})
        CHECK(mentions(error_of([&] { parsed("{}", {bad}); }), bad.substr(0, bad.find('=')) + " is "));
}

TEST_CASE("comments and trailing commas are skipped, but not inside text") {
    const Config config = parsed("// a\n{ # b\n\"input\": {\"file\": \"a//#\\\",}.cxi\", /* c, */ },\n}");
    CHECK(config.input.file == "/jobs/a//#\",}.cxi");
}

TEST_CASE("numbers in quotes and keys that are comments are taken as meant") {
    const Config config = parsed(R"({"_note": 1, "input": {"comment": "x", "exclude": ["3", 4], "bin": "2"}})");
    CHECK(config.input.exclude == std::vector{3, 4});
    CHECK(config.input.bin == 2);
}

TEST_CASE("broken JSON is refused with its line") {
    CHECK(mentions(error_of([] { parsed("/* a\n b */ {\n\"probe\" {}}"); }), "line 3"));
    CHECK(mentions(error_of([] { parsed(R"({"probe": {"modes": 1, "modes": 2}})"); }), "twice"));
    CHECK(mentions(error_of([] { parsed(R"({"probe": {"modes": 1}, "probe.modes": 2})"); }), "twice"));
    CHECK(mentions(error_of([] { parsed(std::string(100'000, '[')); }), "nested"));
    CHECK(mentions(error_of([] { parsed("[]"); }), "JSON object"));
}

TEST_CASE("saved settings load as the same settings") {
    const Config config =
        with_settings(parsed(R"({"input": {"file": "a.cxi"}, "device": {"backend": ["cpu", "opencl"]}})"),
                      {{"probe.defocus_m", "0.30000000000000004"}});
    const Config again = parse_config(to_json(config), {});
    CHECK(to_json(again) == to_json(config));
    CHECK(again.probe.defocus_m == 0.1 + 0.2);
}

TEST_CASE("a job file of version 1 that sets every key keeps its meaning") {
    const Config config = load_config({PTYCHO_SOURCE_DIR "/tests/released/job-1.json", {}});
    CHECK(config.input.crop == Shape{128, 96});
    CHECK(config.input.positions.scale == Point{-1, 2});
    CHECK(config.input.range.step == 2);
    CHECK(config.geometry.detector_pixel_m == Point{75e-6, 55e-6});
    CHECK(config.solver.steps.at(1).algorithm == Algorithm::ap);
    CHECK(config.device.memory_limit.at(1) == std::size_t{16} << 30U);
    CHECK_FALSE(config.input.monitor.enabled);
}

TEST_CASE("every example in configs loads") {
    int loaded = 0;
    for (const auto& entry : fs::directory_iterator(PTYCHO_SOURCE_DIR "/configs")) {
        if (entry.path().extension() != ".json") continue;
        INFO(entry.path());
        CHECK_FALSE(load_config({entry.path(), {}}).input.file.empty());
        ++loaded;
    }
    CHECK(loaded >= 3);
}

TEST_CASE("the manual lists the keys as the schema has them") {
    INFO("paste the output of `ptycho-dm keys` into docs/configuration.md");
    CHECK(read_text_file(PTYCHO_SOURCE_DIR "/docs/configuration.md", 1U << 20U).find(reference_table()) !=
          std::string::npos);
}

TEST_CASE("text is read alike in the encodings that editors save") {
    using namespace std::string_literals;
    for (const std::string& saved : {"x\xC2\xB5\ny"s, "\xEF\xBB\xBFx\xC2\xB5\r\ny"s, "x\xB5\ry"s,
                                     "\xFF\xFEx\0\xB5\0\r\0\n\0y\0"s, "\xFE\xFF\0x\0\xB5\0\n\0y"s, "x\0\xB5\0\n\0y\0"s})
        CHECK(plain_text(saved) == "x\xC2\xB5\ny");
}

}  // namespace
}  // namespace ptycho
